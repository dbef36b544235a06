// The time and the wasm memory that it takes to open each model file, and to import it as text, in a fresh instance.
//   npm run bench:import -- FILE... [--shape NAME=1,128]...
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { start } from "../pkg/bindings.js";
import { optimize } from "../pkg/calls.js";
import { parseShape } from "../pkg/command/request.js";

const MOST_SECONDS = 2;
const MOST_TIMES_ITS_SIZE = 3;

const options = { shape: { type: "string", multiple: true, default: [] } };
const { values, positionals: files } = parseArgs({ options, allowPositionals: true });
if (!files.length) throw new Error("name the model files to import");
const shapes = Object.fromEntries(values.shape.map(parseShape));
const binary = readFileSync(new URL("../pkg/wasm/relay_bg.wasm", import.meta.url));

const additions = { passes: [], inputs: [], params: [], setup: { shapes } };
const PATHS = {
  open: (wasm, bytes) => new wasm.Session(bytes, { shapes }).requirePasses([]),
  // `relay.importModel` makes this call, but hides its instance's memory.
  importModel: (wasm, source) => optimize(wasm, { source, additions }),
};

for (const file of files) {
  const bytes = readFileSync(file);
  for (const [name, path] of Object.entries(PATHS)) {
    const { wasm, memory } = await start(WebAssembly.compile(binary));
    const [idle, began] = [memory.buffer.byteLength, performance.now()];
    path(wasm, bytes);
    const seconds = (performance.now() - began) / 1000;
    const times = (memory.buffer.byteLength - idle) / bytes.length;
    const holds = seconds < MOST_SECONDS && times < MOST_TIMES_ITS_SIZE;
    const subject = `${basename(file)}, ${(bytes.length / 1e6).toFixed(1)} MB, ${name}`;
    console.log(
      `${subject}: ${seconds.toFixed(2)} s, ${times.toFixed(2)} times its size${holds ? "" : "  TOO MUCH"}`,
    );
    if (!holds) process.exitCode = 1;
  }
}
