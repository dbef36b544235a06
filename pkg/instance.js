// Starts the wasm, for the public API, the command and the page's worker.
import { requireSimd, start } from "./bindings.js";

/** @type {Promise<import("./bindings.js").Modules> | undefined} */
let compiled;

export const coreUrl = () => new URL("./wasm/relay_bg.wasm", import.meta.url);
export const deferredUrl = () => new URL("./wasm/deferred.wasm", import.meta.url);

/** @param {URL} url */
export async function compile(url) {
  requireSimd();
  if (url.protocol === "file:") {
    // Computed, so that bundlers for the browser leave it alone.
    const files = ["node:fs", "promises"].join("/");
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

/** Both parts, as the API's calls cannot wait for one later. */
export async function compileBoth() {
  const [core, deferred] = await Promise.all([compile(coreUrl()), compile(deferredUrl())]);
  return { core, deferred };
}

/** The modules, which are compiled once. */
export function compiledModules() {
  compiled ??= compileBoth().catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

/** A fresh instance. */
export async function instantiate() {
  return (await start(compiledModules())).wasm;
}
