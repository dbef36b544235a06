// Uses every function and flag that was released at 5a29656, as a program of that time would.
// Never change this file to make it pass; a later release gets a file of its own.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "relay-playground";
import {
  ADD_THREE,
  COMMAND,
  command,
  fixture,
  printedUrl,
  ROOT,
  scratch,
  TORCH_GRAPH,
  write,
} from "./helpers.mjs";

const relay = await load();
const x = { dtype: "int16", shape: [2, 3], data: new Int16Array([1, 2, 3, 4, 5, 6]) };
const POOL = "def @main(%x: Tensor[(1, 1, 2, 2), uint8]) {\n  nn.avg_pool2d(%x, pool_size=[2, 2])\n}";
const bright = { x: { dtype: "uint8", shape: [1, 1, 2, 2], data: new Uint8Array(4).fill(200) } };

test("optimize, prepare and importTorchScript", () => {
  const passes = [
    "InferType",
    "FoldConstant(fold_qnn=True)",
    { name: "FuseOps", options: { fuse_opt_level: 0 } },
  ];
  assert.match(relay.optimize(ADD_THREE, passes), /Primitive=1/);
  for (const backend of ["simd", "reference", undefined]) {
    const program = relay.prepare(ADD_THREE, { passes, backend });
    assert.deepEqual(program.inputs, [{ name: "x", dtype: "int16", shape: [2, 3] }]);
    assert.deepEqual(program.run({ x }), [{ ...x, data: new Int16Array([4, 5, 6, 7, 8, 9]) }]);
    assert.equal(program.run().length, 1);
    program.dispose();
  }
  const imported = relay.importTorchScript(TORCH_GRAPH, { matrix: x });
  assert.deepEqual([...relay.prepare(imported).run({ x })[0].data], [1, 4, 9, 16, 25, 36]);
  assert.throws(
    () => relay.optimize("def @main() {\n  oops()\n}"),
    ({ name, diagnostics: [{ message, line, column }] }) =>
      name === "RelayError" && message.includes("oops") && line === 2 && column === 3,
  );
});

test("verify and reduce", () => {
  const { ok, passes, findings } = relay.verify(POOL, { passes: ["FoldConstant"], inputs: bright });
  const difference = { largestError: 0, differing: 0, sqnr: Number.POSITIVE_INFINITY };
  assert.equal(ok, false);
  assert.deepEqual(passes, [
    { pass: "FoldConstant", verdict: "identical", difference, explanation: null, parting: null },
  ]);
  assert.deepEqual(Object.keys(findings[0]).sort(), ["column", "fix", "kind", "line", "message"]);
  assert.deepEqual(Object.keys(findings[0].fix), ["label", "source"]);

  const dense = "def @main(%x: Tensor[(4, 8), float32]) { nn.dense(%x, %x, units=4) }";
  const [{ parting }] = relay.verify(dense, {
    passes: ["Quantize(skip_conv_layers=[], skip_dense_layer=False)"],
  }).passes;
  assert.deepEqual(Object.keys(parting), ["op", "line", "column", "before", "after"]);

  const small = relay.reduce(POOL, { keep: "overflow", passes: ["FoldConstant"], inputs: bright });
  assert.deepEqual(small.passes, []);
  assert.equal(relay.verify(small.source, { inputs: small.inputs }).findings[0].kind, "overflow");
});

test("a program that was typed against that release still compiles", () => {
  const options = ["--noEmit", "--strict", "--ignoreConfig", "--module", "nodenext", "--target", "es2022"];
  const tsc = join(ROOT, "node_modules/.bin/tsc");
  assert.equal(execFileSync(tsc, [...options, fixture("released/typed.ts")], { encoding: "utf8" }), "");
});

const program = write("add.relay", ADD_THREE);
const matrix = fixture("tensors/v1.npy");
const arrays = fixture("tensors/stored.npz");
const named = write("named.relay", "def @main(%matrix: Tensor[(2, 3), int16]) { add(%matrix, 3i16) }");
const pool = write("pool.relay", POOL);
const PLUS_THREE = /^output_0: Tensor\[\(2, 3\), int16\]\n\[\[1, 2, 3\],\n \[4, 5, 6\]\]\n$/;

// Arguments, exit status, stdout and stderr. Later rows read what earlier ones wrote.
const COMMANDS = [
  [["--help"], 0, /Usage/],
  [["-h"], 0, /Usage/],
  [["help"], 0, /Usage/],
  [["--version"], 0, /^relay-playground \d/],
  [["-V"], 0, /^relay-playground \d/],
  [
    ["opt", program, "-p", "InferType", "--pass", "FoldConstant", "--remarks"],
    0,
    /add\(%x, 3i16/,
    /:2:8: applied/,
  ],
  [["opt", named, "--params", arrays, "-q"], 0, /#\[metadata\]/, /^$/],
  [["opt", named, "--params", `matrix=${matrix}`, "--no-metadata", "--quiet"], 0, /^(?!.*metadata).*meta\[/s],
  [["opt", program, "--for-tvm", "--timeout", "60"], 0, /^#\[version/],
  [["opt", write("two.txt", `${POOL}\n\nAnd then:\n\n${ADD_THREE}`), "--program", "2"], 0, /add\(1i16/],
  [["run", program, "--input", matrix], 0, PLUS_THREE],
  [
    ["run", named, "--input", `matrix=${arrays}`, "--backend", "reference", "--profile"],
    0,
    PLUS_THREE,
    /reference +add/,
  ],
  [["run", program, "--input", `x=${matrix}`, "--backend", "simd", "-o", "out.npy"], 0, /^$/],
  [["run", program, "--input", matrix, "--output", "out.npz"], 0, /^$/],
  [
    ["verify", program, "--input", matrix, "--expect", "out.npy", "--against", program],
    0,
    /against add.relay: identical/,
  ],
  [["verify", program, "--input", matrix, "--expect", "out.npz"], 0, /against out.npz: identical/],
  [["verify", program, "--input", matrix, "--expect", matrix], 1, /: wrong/],
  [["verify", pool], 1, /overflow: nn\.avg_pool2d/],
  [
    ["reduce", pool, "--keep", "overflow", "--base", "https://example.org/"],
    0,
    /avg_pool2d/,
    /^link: https:\/\/example/m,
  ],
  [["reduce", pool, "--keep", "overflow", "-o", "small.relay.json", "--timeout", "60"], 0, /avg_pool2d/],
  [["verify", "small.relay.json"], 1, /overflow/],
  [["reduce", program, "-p", "FoldConstant", "--keep", "remark:"], 0, /add\(/],
  [["reduce", write("bad.relay", "def @main() { add(abs(1), 1f) }"), "--keep", "error:add"], 0, /add\(/],
  [["reduce", program, "--keep", "mismatch"], 1, /^$/, /nothing to reduce/],
  [["link", program], 0, /^http:\/\/127\.0\.0\.1:8019\/#v1\./],
  [["link", program, "--base", "https://example.org/a/"], 0, /^https:\/\/example\.org\/a\/#v1\./],
  [["link", program, "--input", matrix, "--backend", "reference", "-o", "saved.relay.json"], 0, /^$/],
  [["link", "saved.relay.json", "-p", "FoldConstant", "-o", "saved.relay.json"], 0, /^$/],
  [["run", "saved.relay.json"], 0, PLUS_THREE],
  [["opt", "bad.relay"], 1, /^$/, /^bad\.relay:1:\d+: error: /],
  [["opt", program, "-p", "Nonsense"], 2, /^$/],
];

test("every command and flag", () => {
  for (const [args, status, stdout, stderr = /^/] of COMMANDS) {
    const result = command(args);
    const context = `${args.join(" ")}\n${result.stdout}${result.stderr}`;
    assert.equal(result.status, status, context);
    assert.match(result.stdout, stdout, context);
    assert.match(result.stderr, stderr, context);
  }
  assert.equal(JSON.parse(readFileSync(join(scratch, "saved.relay.json"))).backend, "reference");
  assert.match(command(["run", "-", "--input", matrix], ADD_THREE).stdout, PLUS_THREE);
});

test("serve, and the files that other sites name", async (t) => {
  const server = spawn(process.execPath, [COMMAND, "serve", "--port", "0"]);
  t.after(() => server.kill());
  const url = await printedUrl(server);
  for (const path of ["", "embed.js", "embed.html", "guide.html"])
    assert.ok((await fetch(url + path)).ok, path);
});
