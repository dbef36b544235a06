// Starts Python in a browser: in a worker of a frame that has no origin, and so no storage, and no network.
import { archivesFor } from "./packages.js";

/** @import { Connect, Delivery } from "./protocol.js" */

/** What every script needs, besides its archives. */
const RUNTIME = [
  "pyodide.mjs",
  "pyodide.asm.mjs",
  "pyodide.asm.wasm",
  "python_stdlib.zip",
  "sources.json",
  "relay.wasm",
];

/** A worker from a blob inherits this. It names no host, and does not allow `eval`. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:; worker-src blob:";

const PAGE = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<script>
  onmessage = ({ source, data, ports: [jobs, failures] }) => {
    if (source !== parent) return;
    onmessage = null;
    const worker = new Worker(URL.createObjectURL(new Blob([data], { type: "text/javascript" })));
    worker.onerror = ({ message }) => failures.postMessage(message ?? "its worker could not be loaded");
    worker.postMessage(null, [jobs]);
  };
</script>`;

/** @param {AbortSignal} signal Removes it. @returns {Promise<Window | null>} */
function openFrame(signal) {
  if (typeof document === "undefined") throw new Error("in a browser it needs a page, and this is a worker");
  signal.throwIfAborted();
  const frame = Object.assign(document.createElement("iframe"), { hidden: true, srcdoc: PAGE });
  frame.sandbox.add("allow-scripts");
  signal.addEventListener("abort", () => frame.remove());
  return new Promise((resolve) => {
    frame.onload = () => resolve(frame.contentWindow);
    // Not in the body, which a framework may own.
    document.head.append(frame);
  });
}

/**
 * @param {(names: string[], signal: AbortSignal) => Promise<Blob[]>} download Gives files of `dist/python`, and
 *   our wasm as `relay.wasm`.
 * @param {string[]} [more] Further files that every script needs.
 * @returns {Connect}
 */
export function frameConnector(download, more = []) {
  return async (receive, signal) => {
    const [frame, [code]] = await Promise.all([openFrame(signal), download(["worker.js"], signal)]);
    const [jobs, failures] = [new MessageChannel(), new MessageChannel()];
    jobs.port1.onmessage = ({ data }) => receive(data);
    failures.port1.onmessage = ({ data }) => receive({ failure: data });
    signal.addEventListener("abort", () => jobs.port1.close());
    frame?.postMessage(code, "*", [jobs.port2, failures.port2]);
    const delivered = new Set();
    return async (job) => {
      const names = [...RUNTIME, ...more, ...archivesFor(job.script)].filter((name) => !delivered.has(name));
      const contents = await download(names, signal);
      for (const name of names) delivered.add(name);
      /** @type {Delivery} */
      const delivery = { job, files: contents.map((content, index) => [names[index] ?? "", content]) };
      jobs.port1.postMessage(delivery);
    };
  };
}

/** Their names have no hash, so the browser must check that its copy is of this release.
 * @param {URL} url @param {AbortSignal} signal */
export async function fetchFresh(url, signal) {
  const response = await fetch(url, { signal, cache: "no-cache" });
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP status ${response.status}`);
  return response;
}
