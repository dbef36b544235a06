// The internal surface that the page's worker uses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { instantiate } from "../../pkg/instance.js";
import { ADD_THREE, ENDLESS } from "./helpers.mjs";

const wasm = await instantiate();
const open = (source) => new wasm.Session(source, {});

test("stages before the first changed pass are kept, and a failure names its pass", () => {
  const session = open(ADD_THREE);
  const [, folded] = session.setPasses(["FoldConstant"]).stages;
  const off = { name: "FuseOps", enabled: false };
  const { stages, failure } = session.setPasses(["FoldConstant", off, "InferType", { name: "Nonsense" }]);
  assert.deepEqual(stages[1], folded);
  assert.deepEqual(
    stages.map(({ index, changed }) => [index, changed]),
    [
      [null, false],
      [0, true],
      [2, false],
    ],
  );
  assert.equal(failure.index, 3);
});

test("a wrong program still lists the others in the text", () => {
  const { loaded, programs } = open(`def @main() { add(1, 1f) }\n\nAfter the fix:\n\n${ADD_THREE}`).summary();
  assert.deepEqual([loaded, programs.map(({ line }) => line)], [false, [1, 5]]);
});

test("an endless run comes back after each slice", () => {
  const run = open(ENDLESS).startRun(0, "simd", []);
  assert.deepEqual([run.advance(0).done, run.advance(1).done], [false, false]);
});

test("a run gives a profile and the values that it watched", () => {
  const session = open(ADD_THREE);
  const node = session.setPasses(["FoldConstant"]).stages[1].remarks[0].node;
  const run = session.startRun(0, "reference", [node]);
  while (!run.advance(0).done);
  const { profile, watched } = run.result(session);
  assert.deepEqual(
    profile.map(({ op, place }) => [op, place.line]),
    [
      ["add", 2],
      ["add", 3],
    ],
  );
  assert.deepEqual(watched[0].tensors[0].data, new Int16Array([3]));
});

test("a job refuses to go on once its stages are gone", () => {
  const session = open(ADD_THREE);
  session.setPasses(["FoldConstant"]);
  const job = session.startVerify();
  session.setPasses([]);
  assert.throws(() => job.advance(session, 1), { name: "RelayError", message: /stages have changed/ });
});
