// Reads and compiles a wasm file, in Node or in a browser.
import { requireSimd } from "./bindings.js";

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
