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

/** @param {URL} url */
export async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP status ${response.status}`);
  return response;
}

/**
 * A fresh instance with its own memory. The glue is set up while the module is still on its way.
 * @param {WebAssembly.Module | Promise<WebAssembly.Module>} module
 */
export async function start(module) {
  const wasm = createBindings();
  /** @type {WebAssembly.Exports} */
  const exports = { ...(await wasm.default({ module_or_path: module })) };
  wasm.reportPanics();
  return { wasm, exports };
}

/**
 * Whether a call failed in the ordinary way. After any other error, the instance is unusable.
 * @param {unknown} error
 * @returns {error is import("./api.js").RelayError}
 */
export function isRelayError(error) {
  return error instanceof Error && error.name === "RelayError";
}
