// What all users of the wasm share: the public API, the command and the page's worker.
import { createBindings } from "./wasm/relay.js";

/** @typedef {ReturnType<typeof createBindings>} Wasm */

/** The smallest module that uses SIMD: `(module (func (param v128)))`. */
const SIMD_PROBE = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0, 3, 2, 1, 0, 10, 4, 1, 2, 0, 11,
]);

export function requireSimd() {
  if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
    throw new Error(
      "Relay Playground needs WebAssembly with SIMD, which this browser lacks or has switched off. " +
        "Use a current Chrome, Edge, Firefox or Safari.",
    );
  }
}

/**
 * A fresh instance with its own memory. The glue is set up while the module is still on its way.
 * @param {WebAssembly.Module | Promise<WebAssembly.Module>} module The whole wasm, or the site's core.
 * @param {() => WebAssembly.Module} [deferred] Gives the part that the core lacks, at the first call into it.
 */
export async function start(module, deferred) {
  /** @type {any} */
  let linked;
  /** The parts import each other, so the core's calls go through here.
   * @param {string | symbol} name @param {unknown[]} args */
  function callDeferred(name, ...args) {
    linked ??= deferred && new WebAssembly.Instance(deferred(), { core: { ...exports } }).exports;
    return linked[name](...args);
  }
  const wasm = createBindings(new Proxy({}, { get: (_, name) => callDeferred.bind(null, name) }));
  const exports = await wasm.default({ module_or_path: module });
  wasm.reportPanics();
  return { wasm, memory: exports.memory };
}

/**
 * Whether a call failed in the ordinary way. After any other error, the instance is unusable.
 * @param {unknown} error
 * @returns {error is import("./api.js").RelayError}
 */
export function isRelayError(error) {
  return error instanceof Error && error.name === "RelayError";
}

/** An ordinary failure, like those that the wasm throws.
 * @param {string} message @param {import("./wasm/relay.js").Place | null} [place] */
export function refusal(message, place) {
  const { line = 1, column = 1 } = place ?? {};
  const error = new Error(place ? `line ${line}, column ${column}: ${message}` : message);
  return Object.assign(error, { name: "RelayError", diagnostics: [{ message, line, column }] });
}

/** Frees a wasm object, unless the error is a trap: freeing would then fail too, and hide the cause.
 * @param {unknown} error @param {{ free(): void }} object */
export function freeAfter(error, object) {
  if (isRelayError(error)) object.free();
  return error;
}

/** Frees a wasm object after use.
 * @template {{ free(): void }} O @template T @param {O} object @param {(object: O) => T} use */
export function using(object, use) {
  try {
    const result = use(object);
    object.free();
    return result;
  } catch (error) {
    throw freeAfter(error, object);
  }
}
