// The wasm's deferred part is asked for by the importers and Python's bridge, and by nothing else.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isRelayError, start } from "../../pkg/bindings.js";
import * as calls from "../../pkg/calls.js";
import { compiledModules } from "../../pkg/instance.js";
import { EXAMPLES, example, fileCases } from "./programs.mjs";

const { core, deferred } = await compiledModules();

/** How often a fresh instance asks for the deferred part during `work`. */
async function requestsOf(work) {
  let requests = 0;
  const count = () => {
    requests++;
    return deferred;
  };
  work((await start({ core, deferred: count })).wasm);
  return requests;
}

const given = ({ source, passes, target }) => ({
  source,
  additions: { passes, inputs: [], params: [], setup: target ? { target } : {} },
});

const isImported = (file) => /\.(onnx|tflite)$|^torch-/.test(file);

for (const { title, file, passes, target } of EXAMPLES) {
  test(`the example "${title}" ${isImported(file) ? "asks for it once" : "does without it"}`, async () => {
    const program = given({ source: example(file), passes, target });
    const requests = await requestsOf((wasm) => {
      for (const call of [calls.explain, calls.graph, calls.profile, calls.verify]) call(wasm, program);
      wasm.decodeLink(wasm.encodeLink(calls.pinnedRepro(wasm, program)));
    });
    assert.equal(requests, Number(isImported(file)));
  });
}

// The compiler merges equal functions under one name, which could be an importer's.
test("every file test does without it", async () => {
  const cases = fileCases().filter(({ source }) => !source.includes("graph("));
  let done = 0;
  const requests = await requestsOf((wasm) => {
    for (const program of cases.map(given)) {
      try {
        calls.explain(wasm, program, false);
        done++;
      } catch (error) {
        if (!isRelayError(error)) throw error;
      }
    }
  });
  assert.equal(requests, 0);
  assert.ok(done > cases.length / 2);
});

test("the bridge asks for it", async () => {
  assert.equal(await requestsOf((wasm) => new wasm.Bridge().ask('["operators", []]')), 1);
});
