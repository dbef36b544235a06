import { Reported, UsageError } from "./failure.js";
import { print, save } from "./output.js";
import { printable } from "./report.js";
import { listNames } from "./work.js";

/** @import { RunResult, Tensor } from "../wasm/relay.js" */
/** @import { Work } from "./work.js" */

/** @param {RunResult} result */
function printProfile({ profile, ms }) {
  const rows = profile.map(({ ms, kernel, op, fused, calls, place }) => {
    const calledOps = [...fused, op].join(" + ") + (calls > 1 ? `, ${calls} times` : "");
    return `${ms.toFixed(2).padStart(10)} ${String(place?.line ?? "").padStart(6)}  ${kernel.padEnd(24)} ${calledOps}`;
  });
  const heading = `${"ms".padStart(10)}   line  ${"kernel".padEnd(24)} operators`;
  process.stderr.write(printable([heading, ...rows, `${ms.toFixed(2).padStart(10)} in all\n`].join("\n")));
}

/** @param {Work} work @param {string} path @param {Tensor[]} outputs */
function saveOutputs({ wasm }, path, outputs) {
  if (!path.endsWith(".npy")) {
    return save(path, wasm.writeNpz(outputs.map((tensor, index) => ({ name: `output_${index}`, tensor }))));
  }
  const [only, ...more] = outputs;
  if (!only || more.length)
    throw new UsageError(`the program has ${outputs.length} outputs; save them as .npz`);
  return save(path, wasm.writeNpy(only));
}

/** @param {Work} work */
export function run(work) {
  const { session, report, flags, summary } = work;
  const running = session.startRun(work.applyPasses(), work.repro.backend, []);
  running.advance(Number.POSITIVE_INFINITY);
  const result = running.result(session);
  if (result.failure) {
    report.diagnostics([result.failure]);
    throw new Reported();
  }

  const sampled = summary.inputs.filter((input) => input.sample).map((input) => input.name);
  if (sampled.length)
    report.aside("note", `seeded samples were used for ${listNames(sampled)}; --input gives data`);
  for (const { message, place } of result.hazards) report.aside("warning", message, place);
  // Not an aside: nobody should take made-up numbers for real ones.
  if (result.usesStandIns) {
    report.line(
      "warning",
      "the source lacks the data of some constants, so the outputs come from made-up stand-ins",
      null,
    );
  }
  if (flags.profile) printProfile(result);
  if (flags.output !== undefined) return saveOutputs(work, flags.output, result.outputs);
  const mark = result.usesStandIns ? " (from stand-ins)" : "";
  for (const [index, tensor] of result.outputs.entries())
    print(`output_${index}${mark}: ${work.wasm.showTensor(tensor)}`);
}
