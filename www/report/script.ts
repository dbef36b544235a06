/** A Python script that repeats a project's steps in TVM 0.19. */
import { spellValues } from "../tensors/values";
import type { PassEntry, PassSpec, Slot, Sources } from "../worker/types";
import { pythonBlock, pythonValue } from "./literals";

export interface Steps {
  /** The first stage as TVM parses it; absent if it is too long to write out. */
  module: string | undefined;
  passes: PassSpec[];
  registry: PassEntry[];
  inputs: Slot[];
  given: Sources;
}

type Options = Record<string, unknown>;

const MOST_INLINE_ELEMENTS = 256;

const SAMPLE_HELPER = `def sample(seed, low, high, shape, dtype):
    """The playground's generator: SplitMix64, uniform from low to high."""
    x = np.uint64(seed) + np.arange(1, int(np.prod(shape)) + 1, dtype="uint64") * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    unit = (((x ^ (x >> np.uint64(31))) >> np.uint64(11)) / 2.0**53).reshape(shape)
    if dtype.startswith("float"):
        return np.asarray(low + (high - low) * unit).astype(dtype)
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    first, last = max(np.ceil(low), least), min(np.floor(high), most)
    return np.asarray(np.minimum(first + np.floor((last - first + 1.0) * unit), last)).astype(dtype)`;

const PATTERN_HELPER = `def pattern(text):
    """Builds a dataflow pattern: assignments, then the root."""
    tree = ast.parse(textwrap.dedent(text).strip())
    tree.body = [line for line in tree.body if not isinstance(line, (ast.Import, ast.ImportFrom))]
    methods = [node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    assert all(name.startswith(("has_", "optional", "dominates")) for name in methods), methods
    names = [name for name in dir(dataflow_pattern) if name.startswith(("is_", "has_", "wildcard", "dominates"))]
    scope = {"__builtins__": {"range": range}, **{name: getattr(dataflow_pattern, name) for name in names}}
    root = tree.body.pop().value
    exec(compile(tree, "pattern", "exec"), scope)
    return eval(compile(ast.Expression(root), "pattern", "eval"), scope)`;

/** Options that TVM reads from the PassContext. */
const CONTEXT_OPTIONS = ["max_depth", "link_params", "keep_orig_output_dtype"];
const OPTIONS_NOT_IN_TVM = ["join_constant_multiply"];

const QUANTIZE_STEPS: Record<string, string> = {
  Quantize: "relay.quantize.quantize(mod, dataset=[inputs])",
  QuantizePrerequisites: "relay.quantize.prerequisite_optimize(mod)",
  QuantizePartition: "relay.quantize.partition()(mod)",
  QuantizeAnnotate: "relay.quantize.annotate()(mod)",
  QuantizeCalibrate:
    "tvm.transform.module_pass(relay.quantize._calibrate.calibrate([inputs]), opt_level=1)(mod)",
  QuantizeRealize: "relay.quantize.realize()(mod)",
};

const keywords = (options: Options) =>
  Object.entries(options).map(([name, value]) => `${name}=${pythonValue(value)}`);
const records = (value: unknown): Options[] =>
  Array.isArray(value) ? value.map((item) => ({ ...item })) : [];
const pick = (options: Options, test: (name: string) => boolean) =>
  Object.fromEntries(Object.entries(options).filter(([name]) => test(name)));

function quantizeStep(call: string, { opt_level: level = 2, ...options }: Options): string[] {
  const config = keywords(pick(options, (name) => !OPTIONS_NOT_IN_TVM.includes(name))).join(", ");
  return [
    ...OPTIONS_NOT_IN_TVM.filter((name) => name in options).map((name) => `# TVM has no ${name}.`),
    `with tvm.transform.PassContext(opt_level=${pythonValue(level)}), relay.quantize.qconfig(${config}):`,
    `    mod = relay.transform.InferType()(${call})`,
  ];
}

function annotateStep({ targets, ...rest }: Options): string[] {
  const list = records(targets);
  const register = list
    .filter(({ ops }) => Array.isArray(ops) && ops.length > 0)
    .flatMap(({ name, ops }) => [
      `for op in ${pythonValue(ops)}:`,
      `    tvm.ir.register_op_attr(op, ${pythonValue(`target.${name}`)}, lambda expr: True, level=11)`,
    ]);
  const args = [pythonValue(list.map(({ name }) => name)), ...keywords(rest)];
  return [...register, `mod = apply(mod, relay.transform.AnnotateTarget(${args.join(", ")}))`];
}

function step(name: string, options: Options): string[] {
  const quantizeCall = QUANTIZE_STEPS[name];
  if (quantizeCall) return quantizeStep(quantizeCall, options);
  if (name === "AnnotateTarget") return annotateStep(options);
  if (name === "InlineComposites") return ["# TVM has no InlineComposites."];
  if (name === "MergeComposite") {
    const entry = ({ name, pattern }: Options) =>
      `    (${pythonValue(name)}, pattern(${pythonBlock(String(pattern))})),`;
    return [
      "patterns = [",
      ...records(options.patterns).map(entry),
      "]",
      "mod = apply(mod, relay.transform.MergeComposite(patterns))",
    ];
  }
  const path = name.startsWith("qnn.")
    ? name.replace("qnn.", "relay.qnn.transform.")
    : `relay.transform.${name}`;
  const args = keywords(pick(options, (option) => !CONTEXT_OPTIONS.includes(option)));
  const context = CONTEXT_OPTIONS.filter((option) => option in options).map((option) => [
    `relay.${name}.${option}`,
    options[option],
  ]);
  const config = context.length > 0 ? `, ${pythonValue(Object.fromEntries(context))}` : "";
  return [`mod = apply(mod, ${path}(${args.join(", ")})${config})`];
}

/** Only names from the registry are written as code. */
function knownStep({ name, options = {} }: PassSpec, registry: PassEntry[]): string[] {
  const entry = registry.find((pass) => pass.name === name);
  if (!entry) return [];
  const chosen = entry.options.flatMap((option) => {
    const value = options[option.name] ?? option.default;
    // TVM gives the structured options no default.
    const isNeeded = option.kind === "structured" || JSON.stringify(value) !== JSON.stringify(option.default);
    return isNeeded && value !== null ? [[option.name, value]] : [];
  });
  return step(name, Object.fromEntries(chosen));
}

function inputValue({ name, dtype, shape, sample }: Slot, given: Sources): string {
  if (sample) {
    const sizes = shape.map((size) => size ?? sample.anySize);
    return `sample(${[sample.seed, sample.low, sample.high, sizes, dtype].map(pythonValue).join(", ")})`;
  }
  const data = given[name];
  if (!data || !("tensor" in data) || data.tensor.data.length > MOST_INLINE_ELEMENTS) {
    return `np.load("inputs.npz")[${pythonValue(name)}]`;
  }
  const values = spellValues(data.tensor)
    .join(", ")
    .replaceAll("Infinity", "np.inf")
    .replaceAll("NaN", "np.nan");
  return `np.array([${values}], ${pythonValue(dtype)}).reshape(${pythonValue(data.tensor.shape)})`;
}

export function writeScript({ module, passes, registry, inputs, given }: Steps): string {
  const hasPatterns = passes.some(({ name }) => name === "MergeComposite");
  const helpers = [
    `def apply(mod, step, config=None):
    infer = relay.transform.InferType()
    with tvm.transform.PassContext(opt_level=4, config=config):
        return tvm.transform.Sequential([infer, step, infer])(mod)`,
    ...(inputs.some(({ sample }) => sample) ? [SAMPLE_HELPER] : []),
    ...(hasPatterns ? [PATTERN_HELPER] : []),
  ];
  const lines = [
    ...(hasPatterns ? ["import ast", "import textwrap"] : []),
    "import numpy as np",
    "import tvm",
    "from tvm import relay",
    ...(hasPatterns ? ["from tvm.relay import dataflow_pattern"] : []),
    `\n\n${helpers.join("\n\n\n")}\n\n`,
    module === undefined
      ? '# The file that "Export for TVM" saves for the source stage.\nSOURCE = open("stage-0.tvm.relay").read()'
      : `SOURCE = ${pythonBlock(module)}`,
    "inputs = {",
    ...inputs.map((slot) => `    ${pythonValue(slot.name)}: ${inputValue(slot, given)},`),
    "}",
    "",
    "mod = relay.transform.InferType()(relay.fromtext(SOURCE))",
    ...passes.flatMap((pass) => knownStep(pass, registry)),
    "print(mod)",
    'print(relay.create_executor("vm", mod=mod, target="llvm").evaluate()(*inputs.values()))',
  ];
  return lines.join("\n");
}
