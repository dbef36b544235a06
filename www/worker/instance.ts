/** Starts the wasm from its core alone. The importers are fetched when a call first needs one. */
import { start } from "../../pkg/bindings.js";
import { compile } from "../../pkg/compile.js";

const CORE = new URL("../../pkg/wasm/parts/core.wasm", import.meta.url);
const DEFERRED = new URL("../../pkg/wasm/parts/deferred.wasm", import.meta.url);

export class DownloadError extends Error {
  constructor(cause: string) {
    super(`the importers could not be downloaded: ${cause}; try again, or reload the page`);
  }
}

/** Blocks, as a call in the wasm is waiting. A worker may. */
function fetchDeferred(): WebAssembly.Module {
  const request = new XMLHttpRequest();
  request.open("GET", DEFERRED, false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    throw new DownloadError("the site cannot be reached");
  }
  if (request.status !== 200) throw new DownloadError(`HTTP status ${request.status}`);
  try {
    return new WebAssembly.Module(request.response);
  } catch (error) {
    // A host may answer for a missing file with its front page.
    throw error instanceof WebAssembly.CompileError
      ? new DownloadError("the site sent something else")
      : error;
  }
}

export async function instantiate() {
  return (await start(compile(CORE), fetchDeferred)).wasm;
}
