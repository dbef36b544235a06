import { setImmediate } from "node:timers/promises";
import { isRelayError } from "../bindings.js";
import { UsageError } from "./failure.js";
import { pageUrl } from "./link.js";
import { print, save } from "./output.js";
import { say } from "./report.js";
import { about } from "./request.js";

/** @import { Reduce, Repro } from "../wasm/relay.js" */
/** @import { Work } from "./work.js" */

const SLICE_MS = 100;

/** Advances the job until it ends, time is up or the user presses Ctrl-C. @param {Reduce} job @param {number} seconds */
async function search(job, seconds) {
  let deadline = performance.now() + 1000 * seconds;
  process.once("SIGINT", () => {
    deadline = 0;
  });
  for (;;) {
    const progress = job.advance(SLICE_MS);
    const isOver = progress.done || performance.now() > deadline;
    const status = isOver ? "" : `${progress.calls} calls after ${progress.tried} tries; Ctrl-C takes this`;
    if (process.stderr.isTTY) process.stderr.write(`\r${status.padEnd(70)}\r`);
    if (isOver) return progress;
    await setImmediate();
  }
}

/** The link holds what the text cannot: the passes and the values of the inputs. @param {Work} work @param {string} page @param {Repro} best */
function printLink({ wasm }, page, best) {
  try {
    say("link", `${page}#${wasm.encodeLink(best)}`);
  } catch (error) {
    if (!isRelayError(error)) throw error;
    say("warning", `no link: ${error.message} with --output`);
  }
}

/** @param {Work} work */
export async function reduce(work, seconds = Number.POSITIVE_INFINITY) {
  const { wasm, flags, report } = work;
  const { keep } = flags;
  if (keep === undefined)
    throw new UsageError("`reduce` needs --keep overflow, mismatch, error:TEXT or remark:TEXT");
  about("--keep", () => wasm.checkSymptom(keep), UsageError);
  const page = pageUrl(flags.base);
  if (!keep.startsWith("error")) work.requireLoaded();

  const job = new wasm.Reduce(work.pinned(), keep);
  const { done, calls, tried } = await search(job, seconds);
  const best = job.best();
  print(best.source);
  if (!done) say("warning", "stopped early; this is the best so far");
  const passes = best.passes.length ? work.passOptions(best.passes) : "no passes";
  report.aside("note", `${calls} call${calls === 1 ? "" : "s"} after ${tried} tries, with ${passes}`);
  if (flags.output === undefined) printLink(work, page, best);
  else save(flags.output, wasm.encodeRepro(best));
}
