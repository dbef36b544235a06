// The site's two parts of the wasm do what the whole does, and only importers and Python's bridge need the second.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isRelayError, start } from "../../pkg/bindings.js";
import * as calls from "../../pkg/calls.js";
import { compile } from "../../pkg/compile.js";
import { instantiate } from "../../pkg/instance.js";
import { EXAMPLES, example, fileCases } from "./programs.mjs";

const compilePart = (name) => compile(new URL(`../../pkg/wasm/parts/${name}.wasm`, import.meta.url));
const [core, deferred] = await Promise.all(["core", "deferred"].map(compilePart));

/** Checks that `work` gives the same on the parts as on the whole. Gives how often it asked for the deferred part. */
async function requestsOf(work) {
  let requests = 0;
  const { wasm } = await start(core, () => {
    requests++;
    return deferred;
  });
  assert.deepEqual(work(wasm), work(await instantiate()));
  return requests;
}

const given = ({ source, passes, target }) => ({
  source,
  additions: { passes, inputs: [], params: [], setup: target ? { target } : {} },
});

function explainAll(wasm, cases) {
  assert.ok(cases.length > 10);
  return cases.map((program) => {
    try {
      return calls.explain(wasm, given(program), true);
    } catch (error) {
      if (!isRelayError(error)) throw error;
      return error.message;
    }
  });
}

for (const { title, file, passes, target } of EXAMPLES) {
  const isImported = /\.(onnx|tflite)$|^torch-/.test(file);
  test(`the example "${title}" needs ${isImported ? "both parts" : "the core alone"}`, async () => {
    const program = given({ source: example(file), passes, target });
    const requests = await requestsOf((wasm) => [
      calls.explain(wasm, program, true),
      calls.graph(wasm, program),
      calls.verify(wasm, program),
      wasm.decodeLink(wasm.encodeLink(calls.pinnedRepro(wasm, program))),
    ]);
    assert.equal(requests, Number(isImported));
  });
}

const isGraph = ({ source }) => source.includes("graph(");

// The compiler merges equal functions under one name, which could be an importer's.
test("the file tests in Relay text need the core alone", async () => {
  const cases = fileCases().filter((program) => !isGraph(program));
  assert.equal(await requestsOf((wasm) => explainAll(wasm, cases)), 0);
});

test("the file tests in TorchScript need both parts", async () => {
  assert.equal(await requestsOf((wasm) => explainAll(wasm, fileCases().filter(isGraph))), 1);
});

test("the bridge needs both parts", async () => {
  assert.equal(await requestsOf((wasm) => new wasm.Bridge().ask('["operators", []]')), 1);
});
