// Reads the files that a command line names, and joins them and its options into one repro.
import { createReadStream, existsSync, statSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { isRelayError } from "../bindings.js";
import { Failure, UsageError } from "./failure.js";
import { numberOption } from "./usage.js";

/** @import { Wasm } from "../bindings.js" */
/** @import { Repro, Sources, Tensor } from "../wasm/relay.js" */
/** @import { Flags } from "./usage.js" */

/**
 * @typedef {object} Request
 * @property {string} name What messages call the source.
 * @property {Repro} repro
 * @property {Sources} inputs From `--input`. A `.npy` file without a name is under "".
 * @property {string[]} params The names that `--params` gave.
 * @property {Tensor[]} [expected] From `--expect`.
 * @property {Request} [against] From `--against`.
 * @property {Flags} flags
 */

/** "no such file or directory", without Node's code and call. @param {unknown} error */
export function systemMessage(error) {
  const { errno = 0, message } = /** @type {NodeJS.ErrnoException} */ (error);
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

/**
 * Turns a `RelayError` into a failure about `subject`.
 * @template T @param {string} subject @param {() => T} call @param {typeof Failure} [Kind]
 */
export function about(subject, call, Kind = Failure) {
  try {
    return call();
  } catch (error) {
    throw isRelayError(error) ? new Kind(`${subject}: ${error.message}`) : error;
  }
}

/** @param {Wasm} wasm @param {string} path */
async function readBytes(wasm, path) {
  const chunks = [];
  let size = 0;
  try {
    if (path !== "-") about(path, () => wasm.checkFileSize(statSync(path).size));
    for await (const chunk of path === "-"
      ? process.stdin
      : createReadStream(path, { highWaterMark: 1 << 22 })) {
      size += chunk.length;
      about(path, () => wasm.checkFileSize(size));
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof Failure ? error : new UsageError(`cannot read ${path}: ${systemMessage(error)}`);
  }
  return Buffer.concat(chunks);
}

/** @param {Wasm} wasm @param {string} file */
async function openFile(wasm, file) {
  if (/^(https?:\/\/|#)/.test(file) && !existsSync(file)) {
    if (!wasm.isRepro(Buffer.from(file)))
      throw new UsageError("FILE is a URL, but no playground link: it has no #v1.… part");
    return { name: "<link>", repro: wasm.decodeLink(file) };
  }
  const name = file === "-" ? "<stdin>" : file;
  const bytes = await readBytes(wasm, file);
  return { name, repro: about(name, () => wasm.openFile(bytes)) };
}

/** @param {Wasm} wasm @param {string} path */
async function readTensorFile(wasm, path) {
  const bytes = await readBytes(wasm, path);
  return about(path, () => wasm.readTensors(bytes));
}

/**
 * Reads `FILE` and `NAME=FILE` arguments. A name picks one tensor from a file of several.
 * @param {Wasm} wasm @param {string[]} args @returns {Promise<Sources>}
 */
async function readTensors(wasm, args) {
  const entries = [];
  for (const arg of args) {
    const [, name, path = arg] = (!existsSync(arg) && arg.match(/^%?(.+?)=(.+)$/s)) || [];
    const all = await readTensorFile(wasm, path);
    const chosen = name === undefined || all.length === 1 ? all : all.filter((named) => named.name === name);
    if (!chosen.length) throw new UsageError(`${path} holds no tensor${name ? ` \`${name}\`` : ""}`);
    for (const { name: own, tensor } of chosen) entries.push([name ?? own, { tensor }]);
  }
  return Object.fromEntries(entries);
}

/** @param {Wasm} wasm @param {string} file @param {Flags} flags @returns {Promise<Request>} */
export async function readRequest(wasm, file, flags) {
  const passes = (flags.pass ?? []).map((pass) => about("--pass", () => wasm.parsePass(pass), UsageError));
  const program = numberOption(
    flags,
    "program",
    "a whole number from 1",
    (n) => Number.isInteger(n) && n >= 1 && n < 2 ** 31,
  );
  const { backend } = flags;
  if (backend !== undefined && backend !== "simd" && backend !== "reference") {
    throw new UsageError(`--backend must be simd or reference, not \`${backend}\``);
  }

  const { name, repro } = await openFile(wasm, file);
  const params = await readTensors(wasm, flags.params ?? []);
  if ("" in params) throw new UsageError("a .npy file has no names; write --params NAME=FILE");
  repro.passes.push(...passes);
  repro.backend = backend ?? repro.backend;
  repro.setup.weights = { ...repro.setup.weights, ...params };
  if (program) repro.setup.program = program - 1;
  /** @type {Request} */
  const request = {
    name,
    repro,
    flags,
    params: Object.keys(params),
    inputs: await readTensors(wasm, flags.input ?? []),
  };
  if (flags.expect) request.expected = (await readTensorFile(wasm, flags.expect)).map(({ tensor }) => tensor);
  if (flags.against)
    request.against = await readRequest(wasm, flags.against, { params: flags.params, quiet: flags.quiet });
  return request;
}
