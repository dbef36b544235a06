// The internal surface that the page's worker uses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { instantiate } from "../../pkg/instance.js";
import { drive, finish } from "../../pkg/jobs.js";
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

test("an endless run reports after each slice, and a cancelled one has no outputs", async () => {
  const reports = [];
  const afterSlice = ({ done }) => reports.push(done) < 2;
  const task = { run: { stage: 0, backend: "simd", watch: [] } };
  const { outputs, failure } = await drive(wasm, open(ENDLESS), task, { afterSlice });
  assert.deepEqual([reports, outputs, failure], [[false, false], [], null]);
});

test("a run gives a profile and the values that it watched", () => {
  const session = open(ADD_THREE);
  const node = session.setPasses(["FoldConstant"]).stages[1].remarks[0].node;
  const { profile, watched } = finish(wasm, session, {
    run: { stage: 0, backend: "reference", watch: [node] },
  });
  assert.deepEqual(
    profile.map(({ op, place }) => [op, place.line]),
    [
      ["add", 2],
      ["add", 3],
    ],
  );
  assert.deepEqual(watched[0].tensors[0].data, new Int16Array([3]));
});
