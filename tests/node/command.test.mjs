import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { SHAPES } from "../../bench/graphs.mjs";
import {
  ADD_THREE,
  COMMAND,
  command,
  ENDLESS,
  fixture,
  ROOT,
  scratch,
  TORCH_GRAPH,
  write,
} from "./helpers.mjs";

const program = write("add.relay", ADD_THREE);
const matrix = fixture("tensors/fortran.npy");
const PLUS_THREE = "output_0: Tensor[(2, 3), int16]\n[[1, 2, 3],\n [4, 5, 6]]\n";

function succeeds(args, input) {
  const result = command(args, input);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

test("--version is the package's and the crate's", () => {
  const [, version] = readFileSync(join(ROOT, "Cargo.toml"), "utf8").match(/^version = "(.*)"/m);
  assert.equal(succeeds(["--version"]).stdout, `relay-playground ${version}\n`);
});

test("--help lists commands, options and the passes of the registry", () => {
  assert.match(succeeds(["opt", "--help"]).stdout, /opt FILE.*--remarks.*FoldConstant\(fold_qnn=False\)/s);
});

test("opt prints IR on stdout, and remarks on stderr when asked", () => {
  const plain = succeeds(["opt", program, "-p", "FoldConstant"]);
  assert.match(plain.stdout, /add\(%x, 3i16/);
  assert.equal(plain.stderr, "");
  const explained = succeeds(["opt", "-", "-p", "FoldConstant(fold_qnn=True)", "--remarks"], ADD_THREE);
  assert.equal(explained.stdout, plain.stdout);
  assert.match(
    explained.stderr,
    /^pass: FoldConstant\(fold_qnn=True\) changed the program\n<stdin>:2:\d+: applied: /,
  );
});

test("the output of opt is an input of run", () => {
  const { stdout } = succeeds(["opt", program, "-p", "FoldConstant"]);
  assert.equal(succeeds(["run", "-", "--input", `x=${matrix}`], stdout).stdout, PLUS_THREE);
});

test("a UTF-16 file reads as its UTF-8 twin", () => {
  const wide = write("wide.relay", Buffer.from(`\ufeff${ADD_THREE}`, "utf16le"));
  assert.equal(succeeds(["opt", wide]).stdout, succeeds(["opt", program]).stdout);
});

test("run saves outputs that it can read again", () => {
  for (const file of ["out.npz", "out.npy"]) {
    assert.equal(succeeds(["run", program, "--input", matrix, "--output", file]).stdout, "");
    assert.match(succeeds(["run", program, "--input", `%x=${file}`]).stdout, /\[\[4, 5, 6\]/);
  }
});

test("a name picks one tensor of a file, for an input or a weight", () => {
  const source = "def @main(%matrix: Tensor[(2, 3), int16]) { add(%matrix, 3i16) }";
  const arrays = fixture("tensors/arrays.safetensors");
  assert.equal(succeeds(["run", "-", "--input", `matrix=${arrays}`], source).stdout, PLUS_THREE);
  assert.equal(succeeds(["run", "-", "--params", arrays], source).stdout, PLUS_THREE);
  assert.match(succeeds(["opt", "-", "--params", arrays], source).stdout, /def @main\(\)/);
  assert.match(succeeds(["opt", program, "--params", arrays]).stderr, /--params has no effect/);
});

test("a TorchScript graph takes its parameters from --params", () => {
  const { stdout } = succeeds(
    ["run", "-", "--input", matrix, "--params", fixture("tensors/deflated.npz")],
    TORCH_GRAPH,
  );
  assert.equal(stdout, "output_0: Tensor[(2, 3), int16]\n[[4, 1, 0],\n [1, 4, 9]]\n");
});

test("results from stand-ins are marked, also after opt and with --quiet", () => {
  const source =
    "def @main(%x: Tensor[(2, 3), int16]) { add(%x, meta[relay.Constant][0] /* ty=Tensor[(2, 3), int16] */) }";
  const { stdout, stderr } = succeeds(["run", "-", "--quiet"], succeeds(["opt", "-"], source).stdout);
  assert.match(stdout, /^output_0 \(from stand-ins\)/);
  assert.match(stderr, /^warning: .*made-up stand-ins\n$/);
  assert.match(
    succeeds(["run", "-", "--params", `meta[relay.Constant][0]=${matrix}`], source).stdout,
    /^output_0: /,
  );
});

test("--profile names each kernel and its line", () => {
  const { stderr } = succeeds(["run", program, "--backend", "reference", "--profile"]);
  assert.match(stderr, /[\d.]+ +2 +reference +add\n +[\d.]+ +3 +reference +add\n/);
});

test("a link and a repro file carry the passes and inputs", () => {
  const request = ["link", program, "-p", "FoldConstant", "--input", `x=${matrix}`];
  const url = succeeds([...request, "--base", "https://example.org/play/#old"]).stdout.trim();
  assert.match(url, /^https:\/\/example\.org\/play\/#v1\.[\w-]+\.end$/);
  succeeds([...request, "--output", "saved.relay.json"]);
  for (const file of [url, write("saved.url", url), "saved.relay.json"]) {
    assert.match(succeeds(["opt", file]).stdout, /add\(%x, 3i16/);
    assert.equal(succeeds(["run", file]).stdout, PLUS_THREE);
  }
});

test("an error shows its line of source, in colour only on request", () => {
  const source = "def @main(%x: int32) {\n\tnn.reluu(%x)\n}";
  const { status, stdout, stderr } = command(["opt", "-"], source);
  assert.deepEqual([status, stdout], [1, ""]);
  assert.match(stderr, /^<stdin>:2:2: error: .*nn\.reluu.*\n 2 \| {2}nn\.reluu\(%x\)\n {3}\| {2}\^{8,}\n$/);
  assert.ok(command(["opt", "-"], source, { FORCE_COLOR: "1" }).stderr.includes("\x1b["));
  assert.equal(command(["opt", "-"], source, { FORCE_COLOR: "1", NO_COLOR: "1" }).stderr, stderr);
});

test("a source cannot send escape codes to the terminal", () => {
  const { stderr } = command(["opt", "-"], "def @main() { /* \x1b]0;title\x07 */ oops() }");
  assert.match(stderr, /title/);
  assert.ok(!stderr.includes("\x1b"));
});

test("wrong data exits 1", () => {
  const cases = [
    [["run", program, "--input", `x=${fixture("tensors/complex.npy")}`], /complex\.npy: NumPy's dtype `<c8`/],
    [
      ["run", write("flat.relay", "def @main(%x: Tensor[(6), int8]) { %x }"), "--input", matrix],
      /\(6\), int8.*\(2, 3\), int16/,
    ],
    [["run", "https://example.org/#v1.abc"], /cut short/],
    [["run", write("endless.relay", ENDLESS), "--timeout", "0.2"], /--timeout of 0.2 s/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = command(args);
    assert.match(stderr, message);
    assert.equal(status, 1, stderr);
  }
});

test("wrong usage exits 2", () => {
  const cases = [
    [[], /no command/],
    [["optimise", program], /unknown command `optimise`/],
    [["opt"], /needs a FILE/],
    [["opt", program, program], /unexpected argument/],
    [["opt", program, "--frob"], /--frob/],
    [["opt", program, "--port", "1"], /`opt` has no option --port/],
    [["opt", "absent.relay"], /cannot read absent\.relay: no such file/],
    [["opt", program, "-p", "FoldConstants"], /did you mean `FoldConstant`/],
    [["run", program, "--timeout", "soon"], /--timeout must be/],
    [["run", program, "--input", `y=${matrix}`], /no input `y`; its inputs are `x`/],
    [["run", program, "--output", "absent/out.npz"], /cannot write/],
    [["link", program, "--base", "example.org"], /--base must be/],
    [["serve", "--port", "70000"], /--port must be/],
  ];
  for (const [args, message] of cases) {
    const { status, stdout, stderr } = command(args);
    assert.match(stderr, message);
    assert.deepEqual([status, stdout], [2, ""], stderr);
  }
});

test("a large output reaches a pipe whole, and a closed pipe is no error", async () => {
  const long = write("long.relay", SHAPES.chain(5000));
  assert.match(succeeds(["opt", long, "--no-metadata"]).stdout, /%4998 = .*\n}\n+$/s);

  const child = spawn(process.execPath, [COMMAND, "opt", long, "--quiet"], { cwd: scratch });
  child.stdout.once("data", () => child.stdout.destroy());
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  assert.deepEqual([status, stderr], [0, ""]);
});
