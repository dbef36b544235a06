// Starts the wasm in the page's worker from its first part, and adds the rest when a function in it is first
// called. scripts/split.mjs makes the parts, and says how they fit.
import { download, requireSimd, start } from "./bindings.js";
import { bodies, ID, list, readModule, replace, sized, writeModule } from "./sections.js";

/** A table holds only wasm functions: `(module (func (export "f") (import "" "f")))` makes one of a JS function. */
const ADAPTER = writeModule([
  { id: ID.type, bytes: list([[0x60, 0, 0]]) },
  { id: ID.import, bytes: list([[0, 1, 102, 0, 0]]) },
  { id: ID.export, bytes: list([[1, 102, 0, 0]]) },
]);

/** @param {Uint8Array} first @param {Uint8Array} rest */
function fillIn(first, rest) {
  const [known, sections] = [bodies(readModule(first)), readModule(rest)];
  const code = bodies(sections).map((body, index) => sized(body.length ? body : (known[index] ?? [])));
  return writeModule(replace(sections, { [ID.code]: list(code) }));
}

/** @param {Uint8Array<ArrayBuffer>} first @param {() => Uint8Array} readRest */
export async function startInParts(first, readRest) {
  const { wasm, exports } = await start(await WebAssembly.compile(first));
  let isWhole = false;
  function loadRest() {
    if (isWhole) return;
    new WebAssembly.Instance(new WebAssembly.Module(fillIn(first, readRest())), {
      ...wasm.imports(),
      first: exports,
    });
    isWhole = true;
  }
  const adapter = await WebAssembly.instantiate(ADAPTER, { "": { f: loadRest } });
  /** @type {WebAssembly.Table} */ (exports.slots).set(0, adapter.instance.exports.f);
  return wasm;
}

/** The wasm is in mid-call, so this has to block, which a worker may. */
function downloadRest() {
  const request = new XMLHttpRequest();
  request.open("GET", new URL("./wasm/parts/rest.bin", import.meta.url), false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200)
    throw new Error(`cannot load ${request.responseURL}: HTTP status ${request.status}`);
  return new Uint8Array(request.response);
}

export async function instantiate() {
  requireSimd();
  const response = await download(new URL("./wasm/parts/first.wasm", import.meta.url));
  return startInParts(new Uint8Array(await response.arrayBuffer()), downloadRest);
}
