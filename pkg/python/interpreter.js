// Pyodide with NumPy, our `tvm` package and an instance of our wasm. It lives in a worker.
import { start } from "../bindings.js";
import { PYTHON_BYTES, stopped, timedOut } from "./limits.js";
import { Output } from "./output.js";
import { ABI, archivesFor } from "./packages.js";

/** @import { PyodideAPI } from "pyodide" */
/** @import { Job, Outcome, Report } from "./protocol.js" */

/**
 * @typedef {object} Parts
 * @property {(options: object) => Promise<PyodideAPI>} loadPyodide
 * @property {(name: string) => Promise<Uint8Array>} archive
 * @property {Record<string, string>} sources
 * @property {WebAssembly.Module} relay
 * @property {WebAssembly.Module} [deferred] If `relay` is only the site's core.
 */

const SOURCES = "/lib/playground";
const WORK = "/work";
const SIGINT = 2;
const WASM_PAGE = 2 ** 16;
/** Wasm memory never shrinks, so a worker whose Python has grown past this is ended after its run. */
const KEPT_BYTES = 2 ** 29;

let pythonBytes = 0;

/** Makes Python raise MemoryError. Pyodide has no option for this, but it alone grows its memory from JS. */
function limitMemory() {
  const { grow } = WebAssembly.Memory.prototype;
  WebAssembly.Memory.prototype.grow = function (pages) {
    const wanted = this.buffer.byteLength + Number(pages) * WASM_PAGE;
    if (wanted > PYTHON_BYTES) throw new RangeError("out of memory");
    pythonBytes = wanted;
    return grow.call(this, pages);
  };
}

/** @param {PyodideAPI} pyodide @param {string} folder @param {Record<string, string | Uint8Array>} files */
function writeFiles({ FS, PATH }, folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = `${folder}/${name}`;
    FS.mkdirTree(PATH.dirname(path));
    FS.writeFile(path, content);
  }
}

/** Pyodide's `mountNodeFS` would refuse `/home`, which is not empty.
 * @param {PyodideAPI} pyodide @param {string} root @param {string} path */
function mount({ FS }, root, path) {
  FS.mkdirTree(path);
  FS.mount(Object(FS).filesystems.NODEFS, { root }, path);
}

/**
 * What Python reads, every few instructions, to learn of a signal. A script that is interrupted this way still
 * says where it was and what it had built, and its worker lives on.
 * @param {Output} output @param {number} seconds
 */
function alarm(output, seconds) {
  const deadline = performance.now() + seconds * 1000;
  let reads = 0;
  return {
    hasRung: false,
    get 0() {
      if (++reads % 256) return 0;
      output.flushIfDue();
      if (this.hasRung || performance.now() < deadline) return 0;
      this.hasRung = true;
      return SIGINT;
    },
    set 0(_cleared) {},
  };
}

/** @param {Outcome} outcome @param {number | undefined} seconds @returns {Outcome} */
function asTimeout({ error, ...rest }, seconds) {
  const traceback = error?.message.trimEnd().replace(/KeyboardInterrupt.*$/, "") ?? "";
  const message = `${traceback.trimEnd()}\n${timedOut(seconds)}`.trimStart();
  return { ...rest, error: { message, line: error?.line ?? null } };
}

/** Gives the function that does a job. @param {Parts} parts @param {(report: Report) => void} send */
async function startInterpreter({ loadPyodide, archive, sources, relay, deferred }, send) {
  limitMemory();
  const output = new Output(send);
  const pyodide = await loadPyodide({
    lockFileContents: { info: { abi_version: ABI }, packages: {} },
    jsglobals: Object.create(null),

    stdin: () => null,
  });
  pyodide.setStdout(output.writer("stdout"));
  pyodide.setStderr(output.writer("stderr"));
  const extractDir = pyodide.runPython("import sysconfig; sysconfig.get_path('purelib')");
  const unpacked = new Set();
  /** @param {string} script */
  async function unpackFor(script) {
    for (const name of archivesFor(script)) {
      if (!unpacked.has(name)) pyodide.unpackArchive(await archive(name), "zip", { extractDir });
      unpacked.add(name);
    }
  }
  await unpackFor("");
  writeFiles(pyodide, SOURCES, sources);
  pyodide.runPython(`import sys; sys.path += ["${SOURCES}", "${SOURCES}/stand_ins"]`);
  const host = pyodide.pyimport("host");

  /** @param {Job} job */
  async function run({ script, timeout, files = {}, program, disk }) {
    const { wasm } = await start(relay, deferred && (() => deferred));
    await unpackFor(script);
    if (disk) for (const [root, path] of disk.mounts) mount(pyodide, root, path);
    else host.clear_work();
    writeFiles(pyodide, WORK, files);
    const { folder, path } = disk ?? { folder: WORK, path: `${WORK}/script.py` };
    send({ started: true });
    const signals = alarm(output, timeout ?? Number.POSITIVE_INFINITY);
    pyodide.setInterruptBuffer(/** @type {any} */ (signals));
    try {
      /** @type {Outcome} */
      const outcome = JSON.parse(host.run(new wasm.Bridge(), script, program, folder, path));
      return {
        outcome: signals.hasRung ? asTimeout(outcome, timeout) : outcome,
        spent: pythonBytes > KEPT_BYTES,
      };
    } catch (error) {
      return { outcome: stopped(signals.hasRung ? timedOut(timeout) : describeCrash(error)), spent: true };
    } finally {
      signals.hasRung = true;
      output.flush();
    }
  }
  return run;
}

/** @param {unknown} error */
function describeCrash(error) {
  const { name, message = String(error), status } = Object(error);
  if (name === "PythonError") return message;
  if (status !== undefined) return `SystemExit: the script ended Python with status ${status}`;
  return `SystemError: Python crashed: ${message}`;
}

/**
 * Gives a worker's handler of jobs.
 * @param {() => Promise<Parts>} loadParts @param {(report: Report) => void} send
 */
export function jobHandler(loadParts, send) {
  const ready = loadParts().then((parts) => startInterpreter(parts, send));
  // The first job reports it.
  ready.catch(() => {});
  /** @param {Job} job */
  return (job) =>
    ready
      .then((run) => run(job))
      .then(send, (error) => send({ failure: Object(error).message ?? String(error) }));
}
