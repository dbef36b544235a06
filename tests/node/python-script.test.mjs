// What `script` writes for TVM must also run here, and give the same IR and the same numbers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "../../pkg/entry.js";
import { instantiate } from "../../pkg/instance.js";
import { EXAMPLES, example, fileCases } from "./programs.mjs";

const [relay, wasm] = await Promise.all([load(), instantiate()]);

const ALL_DIGITS = `import numpy as np
np.set_printoptions(threshold=1 << 30, floatmode="unique", formatter={"bool": lambda flag: str(int(flag))})
`;

/** Without comments, and with locals numbered in order, since TVM cannot read every name. */
function canonical(text) {
  const locals = new Map();
  const rename = (name) => `%${locals.set(name, locals.get(name) ?? locals.size).get(name)}`;
  const code = text.replace(/^#\[version.*\n| ?\/\*.*?\*\//g, "").split("#[metadata]")[0];
  return code.replace(/%(?:"[^"]*"|\w+(?:[./:]\w+)*)/g, rename).trim();
}

function openSession(source, passes, target) {
  const setup = target ? { target } : {};
  const request = wasm.Session.request(source, { passes, setup, inputs: [], params: [] });
  return { session: request.session, ...request.session.setPasses(request.passes) };
}

async function checkScript(source, passes, target) {
  const { session, stages } = openSession(source, passes, target);
  const script = session.script(stages.length - 1);
  const { stdout, error } = await relay.runPython(ALL_DIGITS + script, { timeout: 300 });
  assert.equal(error?.message, undefined);
  const end = stdout.lastIndexOf("\n}\n") + 2;
  assert.equal(canonical(stdout.slice(0, end)), canonical(session.text(stages.length - 1, false, false)));
  if (!/^show\(/m.test(script)) return;

  const printed = stdout.slice(end).match(/-?(?:\d[\d.]*(?:e[-+]\d+)?|inf|nan)/g) ?? [];
  const outputs = relay.prepare(source, { passes, target }).run({});
  const expected = outputs.flatMap(({ dtype, data }) => [...data].map((value) => [dtype, value]));
  assert.equal(printed.length, expected.length);
  for (const [index, [dtype, value]] of expected.entries()) {
    // A float16 comes as its bits.
    if (dtype === "float16") continue;
    const number = Number(printed[index].replace("inf", "Infinity"));
    const tolerance = dtype.startsWith("float") ? 1e-5 * (Math.abs(value) + 1) : 0;
    assert.ok(
      Object.is(number, value) || Math.abs(number - Number(value)) <= tolerance,
      `${number}, ${value}`,
    );
  }
}

for (const { title, file, passes, target } of EXAMPLES) {
  test(`the example "${title}"`, () => checkScript(example(file), passes, target));
}

const CASES = [
  ...fileCases(),
  // For the passes that the file tests show only where they decline.
  ...[["SimplifyInference", "FoldConstant", "FoldScaleAxis"], ["QuantizePrerequisites(opt_level=3)"]].map(
    (passes) => ({ source: example("batch-norm.relay"), passes }),
  ),
  {
    source: example("small-classifier.relay"),
    passes: ["QuantizePartition", "QuantizeAnnotate", "QuantizeCalibrate", "QuantizeRealize"],
  },
  {
    source: `def @main(%x: Tensor[(2), int8]) { cast(cast(%x, dtype="int8"), dtype="int8") }`,
    passes: ["SimplifyExprPostAlterOp"],
  },
];

for (const { name } of wasm.catalog().passes.filter(({ name }) => name !== "InferType")) {
  test(`the pass ${name}`, () => {
    const changes = ({ source, passes, target }) => {
      const index = passes.findIndex((pass) => pass.split("(")[0] === name);
      if (index < 0) return false;
      const { stages, failure } = openSession(source, passes, target);
      return !failure && stages[index + 1]?.changed;
    };
    const found = CASES.find(changes);
    assert.ok(found, "no file test has a program that this pass changes");
    return checkScript(found.source, found.passes, found.target);
  });
}
