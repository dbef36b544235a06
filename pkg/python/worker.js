// The worker that holds Python in a browser. It has no network, so all its files come in messages.
import { jobHandler } from "./interpreter.js";

/** @import { Delivery } from "./protocol.js" */

/** @type {Map<string, Blob>} */
const files = new Map();

/** @param {string} name */
function file(name) {
  const found = files.get(name);
  if (!found) throw new TypeError(`a script has no network, and so cannot fetch ${name}`);
  return found;
}

/** @param {string} name */
const importFile = (name) => import(URL.createObjectURL(new Blob([file(name)], { type: "text/javascript" })));

/** @param {string} name */
const compileFile = async (name) => WebAssembly.compile(await file(name).arrayBuffer());

/** Pyodide fetches its wasm and its standard library. @param {unknown} url */
globalThis.fetch = async (url) =>
  new Response(file(String(url).split("/").at(-1) ?? ""), {
    headers: { "Content-Type": "application/wasm" },
  });

async function loadParts() {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map(importFile),
  );
  return {
    loadPyodide: (/** @type {object} */ options) =>
      loadPyodide({ ...options, createPyodideModule, indexURL: "files:///" }),
    archive: async (/** @type {string} */ name) => new Uint8Array(await file(name).arrayBuffer()),
    sources: JSON.parse(await file("sources.json").text()),
    relay: await compileFile("relay.wasm"),
    deferred: files.has("deferred.wasm") ? await compileFile("deferred.wasm") : undefined,
  };
}

globalThis.onmessage = ({ ports: [port] }) => {
  /** @type {ReturnType<typeof jobHandler> | undefined} */
  let handle;
  if (!port) return;
  port.onmessage = (/** @type {MessageEvent<Delivery>} */ { data }) => {
    for (const [name, content] of data.files) files.set(name, content);
    handle ??= jobHandler(loadParts, (report) => port.postMessage(report));
    void handle(data.job);
  };
};
