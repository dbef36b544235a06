// A model file, wherever Relay text works. The importers' own tests are in Rust.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "relay-playground";
import { command, ROOT, scratch, write } from "./helpers.mjs";

const relay = await load();

/** A protobuf message of small numbers, strings and messages, each under 128 bytes. */
function message(...fields) {
  const encode = ([number, value]) =>
    typeof value === "number"
      ? [number << 3, value]
      : [(number << 3) | 2, value.length, ...Buffer.from(value)];
  return Buffer.from(fields.flatMap(encode));
}

/** `y = x + w`, where `w` is two floats in another file. */
function addsExternal(location) {
  const type = message([1, message([1, 1], [2, message([1, message([1, 2])])])]);
  const w = message([1, 2], [2, 1], [8, "w"], [13, message([1, "location"], [2, location])], [14, 1]);
  const node = message([1, "x"], [1, "w"], [2, "y"], [4, "Add"]);
  const graph = message(
    [1, node],
    [5, w],
    [11, message([1, "x"], [2, type])],
    [12, message([1, "y"], [2, type])],
  );
  return message([1, 8], [7, graph], [8, message([2, 13])]);
}

for (const name of ["small.onnx", "small.tflite"]) {
  const path = join(ROOT, "www/examples", name);
  const bytes = readFileSync(path);

  test(`${name} gives the same numbers as bytes, as Relay text and as a link`, () => {
    const outputs = relay.prepare(bytes).run();
    const link = relay.makeLink(bytes);
    assert.match(link, /#v2\./);
    assert.deepEqual(relay.readLink(link).source, new Uint8Array(bytes));
    assert.deepEqual(relay.prepare(link).run(), outputs);
    assert.match(relay.compare(bytes, relay.importModel(bytes)).verdict, /identical/);
  });

  test(`${name} names its nodes in remarks, profiles and graphs, and reduces to Relay text`, () => {
    const passes = ["qnn.CanonicalizeOps"];
    const { remarks } = relay.explain(bytes, { passes }).stages[1];
    const { kernels } = relay.profile(bytes);
    const calls = relay.graph(bytes).nodes.filter(({ role }) => role === "operation");
    for (const places of [remarks, kernels, calls])
      assert.ok(places.length > 1 && places.every(({ node }) => node));
    assert.match(command(["opt", path, "-p", passes[0], "--remarks"]).stderr, /: node \S+: applied: Lowered/);
    const { source } = relay.reduce(bytes, { passes, keep: "remark:Lowered" });
    assert.match(source, /^#\[version.*\ndef @main.*\n.*qnn\.\w+\(.*\n}/);
  });

  test(`${name}, cut short, is refused with the cause`, () => {
    assert.throws(() => relay.importModel(bytes.subarray(0, 900)), {
      name: "RelayError",
      message: /cut|damaged/,
    });
  });
}

test("an open batch is 1 with a note, or what is given", () => {
  const bytes = readFileSync(join(ROOT, "www/examples/small.tflite"));
  assert.match(relay.explain(bytes).notes[0].message, /batch size .* so it is 1/);
  assert.deepEqual(relay.prepare(bytes, { shapes: { image: [3, 16, 16, 3] } }).run()[0].shape, [3, 10]);
  assert.match(
    command(["run", write("m.bin", bytes), "--shape", "image=2,16,16,3"]).stdout,
    /Tensor\[\(2, 10\)/,
  );
});

test("external data is read from beside the model, and never from outside its folder", () => {
  const data = Buffer.from(Float32Array.of(0.5, 2).buffer);
  const x = write(
    "x.npz",
    relay.writeTensors({ x: { dtype: "float32", shape: [2], data: Float32Array.of(1, 1) } }),
  );
  mkdirSync(join(scratch, "model"));
  write("model/w.bin", data);
  write("secret.bin", data);
  const run = (location) => command(["run", write("model/m.onnx", addsExternal(location)), "--input", x]);
  assert.match(run("w.bin").stdout, /\[1\.5, 3\.0\]/);
  assert.match(
    command(["run", command(["link", "model/m.onnx", "--input", x]).stdout.trim()]).stdout,
    /\[1\.5, 3\.0\]/,
  );
  for (const location of ["absent.bin", "../secret.bin"]) {
    const { status, stderr } = run(location);
    assert.deepEqual([status, stderr.includes(location)], [1, true], stderr);
  }
  assert.match(relay.importModel(addsExternal("w.bin"), { files: { "w.bin": data } }), /add\(%x, meta/);
});
