// The command, on files as people save and name them.
import assert from "node:assert/strict";
import { linkSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "relay-playground";
import { ADD_THREE, command, fixture, scratch, write } from "./helpers.mjs";

const relay = await load();
const program = write("add.relay", ADD_THREE);
const npz = (name, tensors) => write(name, relay.writeTensors(tensors));
const int64 = (shape, ...values) => ({ dtype: "int64", shape, data: BigInt64Array.from(values, BigInt) });

test("no output overwrites a file that was read, under any name", () => {
  const data = npz("data.npz", { x: int64([2, 3], 1, 2, 3, 4, 5, 6) });
  linkSync(join(scratch, program), join(scratch, "alias.npz"));
  for (const args of [
    ["run", program, "-o", `./${program}`],
    ["run", program, "-o", "alias.npz"],
    ["run", program, "--input", data, "-o", data],
    ["link", program, "-o", program],
    ["reduce", program, "--keep", "overflow", "-o", program],
  ]) {
    const { status, stderr } = command(args);
    assert.deepEqual([status, /would overwrite/.test(stderr)], [2, true], args.join(" "));
  }
  assert.equal(readFileSync(join(scratch, program), "utf8"), ADD_THREE);
});

test("link updates a repro file in place, but not a message that holds one", () => {
  const repro = Buffer.from(relay.makeRepro(ADD_THREE));
  const update = (name) => command(["link", name, "-p", "FoldConstant", "-o", name]).status;
  assert.equal(update(write("own.relay.json", repro)), 0);
  assert.equal(relay.readLink(readFileSync(join(scratch, "own.relay.json"))).passes.length, 1);
  assert.equal(update(write("issue.md", `It fails:\n\n${repro}\n`)), 2);
  assert.equal(update(write("mail.txt", `See ${relay.makeLink(ADD_THREE)}`)), 2);
});

test("--expect leaves out an entry that is no tensor", () => {
  const entry = (dtype, at) => ({ dtype, shape: [], data_offsets: [at, at + 1] });
  const header = Buffer.from(JSON.stringify({ label: entry("F8_E4M3", 0), out: entry("I8", 1) }));
  const length = new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer);
  const file = write("out.safetensors", Buffer.concat([length, header, Buffer.of(0, 7)]));
  const { stdout, stderr } = command(["verify", "-", "--expect", file], "def @main() { 7i8 }");
  assert.match(stdout, /out\.safetensors: identical/);
  assert.match(stderr, /note: out\.safetensors: `label` is left out/);
});

test("an output named .NPY is an .npy file", () => {
  assert.equal(command(["run", program, "-o", "OUT.NPY"]).status, 0);
  assert.deepEqual(Object.keys(relay.readTensors(readFileSync(join(scratch, "OUT.NPY")))), [""]);
});

test("NumPy's defaults are converted with a note, and unused entries are named", () => {
  const source = "def @main(%x: Tensor[(1, 2), int8]) { %x }";
  const run = (tensors) => command(["run", "-", "--input", npz("in.npz", tensors)], source);
  const { stdout, stderr } = run({ x: int64([2], 1, -2), labels: int64([1], 7) });
  assert.match(stdout, /int8\]\n\[\[1, -2\]\]/);
  assert.match(
    stderr,
    /note: in\.npz: `x`: added a batch axis of 1, and converted int64 to int8\nnote: .*`labels`/,
  );
  assert.equal(run({ arr_0: int64([2], 1, -2) }).stdout, stdout);
  const refused = run({ x: int64([2], 1, 200) });
  assert.deepEqual([refused.status, /200, does not fit int8/.test(refused.stderr)], [1, true]);
  assert.equal(run({ y: int64([2], 1, 2) }).status, 2);
});

test("an empty file of parameters does not matter", () => {
  const { status, stderr } = command(["opt", program, "--params", npz("empty.npz", {})]);
  assert.deepEqual([status, stderr], [0, ""]);
});

test("a repro in a Markdown fence runs on its own inputs", () => {
  const file = fixture("links/v1.relay.json");
  const fenced = `Please try:\r\n\`\`\`json\r\n${readFileSync(file)}\`\`\`\r\n`;
  assert.equal(command(["run", "-"], fenced).stdout, command(["run", file]).stdout);
});

test("a shape that a source has no use for gets a warning", () => {
  assert.match(
    command(["opt", program, "--shape", "x=2,3"]).stderr,
    /warning: the shape given for `x` has no effect/,
  );
  assert.match(command(["opt", program, "--shape", "2,3"]).stderr, /--shape must be like/);
});

test("reduce ends at its timeout although one step would not", () => {
  const slow = "def @main(%x: Tensor[(4096, 4096), float64]) { nn.dense(%x, %x, units=4096) }";
  assert.match(
    command(["reduce", "-", "--keep", "overflow", "--timeout", "0.5"], slow).stderr,
    /timed out|stopped early/,
  );
});
