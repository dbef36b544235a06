// Starts the whole wasm, for the public API and the command.
import { start } from "./bindings.js";
import { compile } from "./compile.js";

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

export const wasmUrl = () => new URL("./wasm/relay_bg.wasm", import.meta.url);

/** The module, which is compiled once. */
export function compiledModule() {
  compiled ??= compile(wasmUrl()).catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

/** A fresh instance. */
export async function instantiate() {
  return (await start(compiledModule())).wasm;
}
