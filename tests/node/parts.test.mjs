import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load } from "relay-playground";
import { startInParts } from "../../pkg/parts.js";
import { ADD_THREE, ROOT } from "./helpers.mjs";

const part = (name) => readFileSync(join(ROOT, "pkg/wasm/parts", name));

test("the page's wasm loads its rest once, when it needs it, and keeps its sessions", async (t) => {
  const readRest = t.mock.fn(() => part("rest.bin"));
  const wasm = await startInParts(part("first.wasm"), readRest);
  const session = new wasm.Session(ADD_THREE, {});
  session.setPasses(["FoldConstant", "FakeQuantizationToInteger"]);
  assert.equal(readRest.mock.callCount(), 0);

  const passes = ["FoldConstant", "SimplifyExpr", "FuseOps"];
  session.setPasses(passes);
  assert.equal(session.text(3, true, false), (await load()).optimize(ADD_THREE, passes));
  assert.equal(readRest.mock.callCount(), 1);
});
