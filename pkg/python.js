// Runs Python for the public API and the command. The URLs here hold in entry.js too, which lies beside it.
import { compiledModule, wasmUrl } from "./instance.js";
import { fetchFresh, frameConnector } from "./python/frame.js";
import { stopped } from "./python/limits.js";
import { Runner } from "./python/runner.js";

/** @import { Connect, Job, Report } from "./python/protocol.js" */

/** @type {Connect} */
async function connectThread(receive, signal) {
  // Computed, so that bundlers for the browser leave them alone.
  const [threads, main] = [["node:worker", "threads"].join("_"), ["./python", "thread.js"].join("/")];
  /** @type {typeof import("node:worker_threads")} */
  const { Worker: Thread } = await import(/* @vite-ignore */ /* webpackIgnore: true */ threads);
  const thread = new Thread(new URL(main, import.meta.url), {
    workerData: await compiledModule(),
    // The process's own, such as `--input-type`, may not suit a thread.
    execArgv: [],
  });
  thread.on("message", (/** @type {Report} */ report) => {
    if ("outcome" in report) thread.unref();
    receive(report);
  });
  thread.on("error", ({ message }) => receive({ outcome: stopped(`SystemError: ${message}`), spent: true }));
  thread.on("exit", () => receive({ outcome: stopped("SystemExit: the script ended Python"), spent: true }));
  signal.addEventListener("abort", () => thread.terminate());
  return (job) => {
    thread.ref();
    thread.postMessage(job);
  };
}

/** Each is spelt out, so that a bundler takes its file along. @returns {Record<string, URL>} */
const urls = () => ({
  "numpy.zip": new URL("../dist/python/numpy.zip", import.meta.url),
  "onnx.zip": new URL("../dist/python/onnx.zip", import.meta.url),
  "pyodide.asm.mjs": new URL("../dist/python/pyodide.asm.mjs", import.meta.url),
  "pyodide.asm.wasm": new URL("../dist/python/pyodide.asm.wasm", import.meta.url),
  "pyodide.mjs": new URL("../dist/python/pyodide.mjs", import.meta.url),
  "python_stdlib.zip": new URL("../dist/python/python_stdlib.zip", import.meta.url),
  "sources.json": new URL("../dist/python/sources.json", import.meta.url),
  "tflite.zip": new URL("../dist/python/tflite.zip", import.meta.url),
  "worker.js": new URL("../dist/python/worker.js", import.meta.url),
});

const connectFrame = frameConnector((names, signal) =>
  Promise.all(names.map(async (name) => (await fetchFresh(urls()[name] ?? wasmUrl(), signal)).blob())),
);

/** One for all instances, so that Python is loaded once. */
export const runner = new Runner((...args) =>
  (wasmUrl().protocol === "file:" ? connectThread : connectFrame)(...args),
);

/** @param {Job} job @returns {Promise<import("./api.js").PythonRun>} */
export async function runPython(job) {
  const outside = Object.keys(job.files ?? {}).find((name) =>
    name.split("/").some((part) => ["", ".."].includes(part)),
  );
  if (outside !== undefined)
    throw new TypeError(`the file \`${outside}\` is not inside the working directory`);
  const printed = { stdout: "", stderr: "" };
  const { error, repro, notes } = await runner.run(job, {
    print: (stream, text) => (printed[stream] += text),
  });
  for (const note of notes) printed.stderr += `note: ${note}\n`;
  return { ...printed, error, repro };
}
