// Starts the wasm. The public API, the command and the page's worker all begin here.
import { createBindings } from "./wasm/relay.js";

/** @typedef {ReturnType<typeof createBindings>} Wasm */

/** The smallest module that uses SIMD: `(module (func (param v128)))`. */
const SIMD_PROBE = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0, 3, 2, 1, 0, 10, 4, 1, 2, 0, 11,
]);

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

async function compile() {
  if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
    throw new Error(
      "Relay Playground needs WebAssembly with SIMD, which this browser lacks or has switched off. " +
        "Use a current Chrome, Edge, Firefox or Safari.",
    );
  }
  const url = new URL("./wasm/relay_bg.wasm", import.meta.url);
  if (url.protocol === "file:") {
    // In a variable, so that bundlers for the browser leave it alone.
    const files = "node:fs/promises";
    const { readFile } = await import(/* @vite-ignore */ /* webpackIgnore: true */ files);
    return WebAssembly.compile(await readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP status ${response.status}`);
  // Streaming needs the right media type, which not every static host sends.
  return response.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/**
 * A fresh instance with its own memory. The module is compiled once.
 * @returns {Promise<Wasm>}
 */
export async function instantiate() {
  compiled ??= compile().catch((error) => {
    compiled = undefined;
    throw error;
  });
  const wasm = createBindings();
  await wasm.default({ module_or_path: await compiled });
  wasm.reportPanics();
  return wasm;
}

/**
 * Text goes in as bytes: for a whole model, that is several times faster than the glue's loop over characters.
 * @param {string} text
 */
export function utf8(text) {
  if (typeof text !== "string") throw new TypeError("the source must be a string");
  return new TextEncoder().encode(text);
}

/**
 * Whether a call failed in the ordinary way. After any other error, the instance is unusable.
 * @param {unknown} error
 * @returns {error is import("./api.js").RelayError}
 */
export function isRelayError(error) {
  return error instanceof Error && error.name === "RelayError";
}
