import { Reported, UsageError } from "./failure.js";
import { print, save } from "./output.js";
import { printable } from "./report.js";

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

/** @param {Work} work @param {number} stage */
export function runToEnd({ session, repro, report }, stage) {
  const running = session.startRun(stage, repro.backend, []);
  running.advance(Number.POSITIVE_INFINITY);
  const result = running.result(session);
  if (!result.failure) return result;
  report.diagnostics([result.failure]);
  throw new Reported();
}

/** @param {Work} work */
export function run(work) {
  const { report, flags } = work;
  const result = runToEnd(work, work.applyPasses());
  work.markMadeUpData(result.usesStandIns);
  for (const { message, place } of result.hazards) report.aside("warning", message, place);
  if (flags.profile) printProfile(result);
  if (flags.output !== undefined) return saveOutputs(work, flags.output, result.outputs);
  const mark = result.usesStandIns ? " (from stand-ins)" : "";
  for (const [index, tensor] of result.outputs.entries())
    print(`output_${index}${mark}: ${work.wasm.showTensor(tensor)}`);
}
