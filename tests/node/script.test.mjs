import assert from "node:assert/strict";
import { test } from "node:test";
import { ADD_THREE, command, fixture, write } from "./helpers.mjs";

const program = write("add.relay", ADD_THREE);

test("script prints the Python for the source, its passes and its inputs", () => {
  const args = ["script", program, "-p", "FoldConstant", "--input", fixture("tensors/fortran.npy")];
  const { status, stdout, stderr } = command(args);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /^SOURCE = """#\[version.*add\(1i16/ms);
  assert.ok(stdout.includes('np.array([-2, -1, 0, 1, 2, 3], "int16").reshape([2, 3]),  # "x"'), stdout);
  assert.match(stdout, /^mod = apply\(mod, relay\.transform\.FoldConstant\(\)\)\nprint\(mod\)\nshow\(/m);
  assert.equal(JSON.parse(command([...args, "--json"]).stdout).script, stdout);
});

test("a script ends with the pass that fails, and says so", () => {
  const passes = ["FoldConstant", "FuseOps(max_depth=-1)", "DefuseOps"].flatMap((pass) => ["-p", pass]);
  const { status, stdout, stderr } = command(["script", program, ...passes]);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /warning: the script ends with a pass that fails here: FuseOps: `max_depth`/);
  assert.match(stdout, /FoldConstant.*\n.*"relay.FuseOps.max_depth": -1.*\nprint\(mod\)/);
});

test("a source with errors has no script", () => {
  const { status, stdout } = command(["script", "-"], "def @main() { nn.reluu(1f) }");
  assert.deepEqual([status, stdout], [1, ""]);
});
