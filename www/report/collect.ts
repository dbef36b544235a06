/** Gathers a bug report from the page. It must also work on a project that crashes the compiler. */
import { describeRun } from "../results/Outputs";
import { runJob } from "../state/jobs";
import { catalog, workspace } from "../state/page";
import { linkTo, pinnedRepro } from "../state/share";
import type { Build, Repro } from "../worker/types";
import { writeReport } from "./markdown";
import { writeScript } from "./script";

/** A longer module is read from a file. */
const LONGEST_INLINE_MODULE = 20_000;

const orNothing = <T>(answer: Promise<T>) => answer.catch(() => undefined);

async function script({ passes, setup }: Repro, build: Build): Promise<string> {
  const module = await workspace.ask("text", [0, true, true]);
  const applied = build.stages.flatMap(({ index }) => passes[index ?? -1] ?? []);
  // The pass that failed is what the report is about, but patterns that were refused never go into a script.
  const failed = passes[build.failure?.index ?? -1];
  return writeScript({
    module: module.length <= LONGEST_INLINE_MODULE ? module : undefined,
    passes: failed && failed.name !== "MergeComposite" ? [...applied, failed] : applied,
    registry: catalog.peek().passes,
    inputs: build.inputs,
    given: setup.inputs ?? {},
  });
}

export async function collectReport(): Promise<string> {
  const repro = await pinnedRepro();
  const build = await orNothing(workspace.ready());
  const last = (build?.stages.length ?? 0) - 1;
  const state = runJob.state.peek();
  const run = state.status === "done" && !runJob.isStale.peek() ? state.value : undefined;
  return writeReport({
    link: await linkTo(repro),
    source: repro.source,
    build,
    rewritten: last >= 0 ? await orNothing(workspace.ask("text", [last, false, false])) : undefined,
    run: run && { description: describeRun(run), outcome: run },
    script: build?.loaded ? await orNothing(script(repro, build)) : undefined,
    crash: workspace.engine.crash.peek(),
  });
}
