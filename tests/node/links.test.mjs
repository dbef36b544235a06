// Links that people have shared must give the same IR and numbers for good. Never change these fixtures or values;
// a new version of the format gets fixtures of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { command, fixture } from "./helpers.mjs";

const V1_IR = `def @main(%x: Tensor[(?, 2), float32], %k: Tensor[(4), int8]) -> (Tensor[(?, 2), float32], Tensor[(4), int8]) {
  %0 = add(%x, meta[relay.Constant][0]);
  %1 = add(%0, meta[relay.Constant][1]);
  (%1, %k)
}`;

// Worked out from the description of the generator in docs/links.md.
const V1_NUMBERS = `output_0 (from stand-ins): Tensor[(2, 2), float32]
[[1.9429084, 3.1860495],
 [2.96477, 4.3183336]]
output_1 (from stand-ins): Tensor[(4), int8]
[-78, 40, 23, -86]
`;

for (const name of ["v1.url", "v1.relay.json"]) {
  test(`${name} gives its IR and numbers`, () => {
    const file = fixture(`links/${name}`);
    const printed = command(["opt", file]).stdout.replace(/ \/\*.*?\*\//g, "");
    assert.equal(printed.match(/^def .*?^}/ms)?.[0], V1_IR);
    assert.equal(command(["run", file]).stdout, V1_NUMBERS);
  });
}

// A TFLite model with a given batch size, after qnn.CanonicalizeOps.
const V2_NUMBERS = `output_0: Tensor[(2, 10), float32]
[[0.078125, 0.24609375, 0.1171875, 0.078125, 0.12109375, 0.03125, 0.08203125, 0.0625, 0.0703125, 0.109375],
 [0.07421875, 0.31640625, 0.1484375, 0.05859375, 0.07421875, 0.03125, 0.0234375, 0.03125, 0.10546875, 0.13671875]]
`;

for (const name of ["v2.url", "v2.relay.json"]) {
  test(`${name} gives its IR and numbers`, () => {
    const file = fixture(`links/${name}`);
    const printed = command(["opt", file]).stdout;
    assert.match(printed, /^def @main\(%image: Tensor\[\(2, 16, 16, 3\), float32\].* nn\.conv2d\(/ms);
    assert.equal(command(["run", file]).stdout, V2_NUMBERS);
  });
}
