// Limits as the wasm meets them, with its 32-bit sizes and small stack. Those of links, archives and the total
// memory are tested beside their code.
import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "relay-playground";
import { SHAPES } from "../../bench/graphs.mjs";
import { command, scratch, write } from "./helpers.mjs";

const relay = await load();
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

const RECURSION = (padding) => `def @down(%n: int32) -> int32 {
  let %below = @down(%n);
  ${lines(padding, (i) => `let %v${i} = add(%below, %below);`)}
  add(%below, 1)
}
def @main() { @down(0) }`;

const PROGRAMS = [
  ["size limit of 256 MiB", () => " ".repeat(2 ** 28 + 1)],
  ["nesting limit of 200", () => `def @main() { ${"abs(".repeat(100_000)}1${")".repeat(100_000)} }`],
  [
    "limit of 1000000",
    () => `def @main() { %0 = (1, 1); ${lines(40, (i) => `%${i + 1} = (%${i}, %${i});`)} %40 }`,
  ],
  ["rank limit of 32", () => `def @main(%x: Tensor[(${Array(33).fill(1)}), int8]) { %x }`],
  ["tensor size limit of 512 MiB", () => 'def @main() { zeros(shape=[65536, 65536], dtype="int8") }'],
  ["tensor size limit of 512 MiB", () => "def @main(%x: Tensor[(4294967297), int8]) { %x }"],
  ["call depth limit of 1000000", () => RECURSION(0)],
  ["limit of 16000000 values", () => RECURSION(1000)],
];

for (const [limit, source] of PROGRAMS) {
  test(`an error names the ${limit}`, () => {
    assert.throws(() => relay.prepare(source()).run(), { name: "RelayError", message: new RegExp(limit) });
  });
}

test("an error names the file size limit", () => {
  truncateSync(join(scratch, write("huge.relay", "")), 2 ** 30 + 1);
  assert.equal(
    command(["opt", "huge.relay"]).stderr,
    "error: huge.relay: the file passes the file size limit of 1024 MiB\n",
  );
});

test("FoldConstant leaves a huge constant unfolded, with a remark", () => {
  const source = "def @main() { broadcast_to(1f, shape=[8192, 8192]) }";
  const { stdout, stderr } = command(["opt", "-", "-p", "FoldConstant", "--remarks"], source);
  assert.match(stdout, /broadcast_to/);
  assert.match(stderr, /missed: .*64 MiB/);
});

for (const [name, shape] of Object.entries(SHAPES)) {
  test(`a ${name} of 30,000 calls does not overflow the stack`, () => {
    const printed = relay.optimize(shape(30_000), ["FoldConstant", "EliminateCommonSubexpr"]);
    assert.deepEqual(relay.prepare(printed).run()[0].shape, [name === "split" ? 30_000 : 1, 2, 2, 2]);
  });
}
