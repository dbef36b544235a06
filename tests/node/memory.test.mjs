import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "../../pkg/bindings.js";
import { ROOT } from "./helpers.mjs";

test("packed weights take the memory of the constants that they are made from", async () => {
  const [layers, layerBytes] = [16, 256 * 256 * 9];
  let body = "%x";
  for (let layer = 0; layer < layers; layer++) {
    const weights = `meta[relay.Constant][${layer}] /* ty=Tensor[(256, 256, 3, 3), int8] */`;
    body = `cast(nn.conv2d(${body}, ${weights}, padding=[1, 1], out_dtype="int32"), dtype="int8")`;
  }
  const module = await WebAssembly.compile(readFileSync(join(ROOT, "pkg/wasm/relay_bg.wasm")));
  const { wasm, exports } = await start(module);
  const program = new wasm.Program(`def @main(%x: Tensor[(1, 256, 7, 7), int8]) { ${body} }`, [], "simd");
  assert.deepEqual(program.run([])[0].shape, [1, 256, 7, 7]);
  const copies = exports.memory.buffer.byteLength / (layers * layerBytes);
  assert.ok(copies < 1.8, `the memory would hold the weights ${copies} times`);
});
