/** Gathers a bug report from the page. It must also work on a project that crashes the compiler. */
import { describeRun } from "../results/Outputs";
import { runJob } from "../state/jobs";
import { view, workspace } from "../state/page";
import { linkTo, pinnedRepro } from "../state/share";
import { stageAt } from "../state/stages";
import type { PassSpec } from "../worker/types";
import { writeReport } from "./markdown";

/** A longer module or input is read from a file. The second is for a report that has no room for the first. */
const LONGEST_LITERALS = [20_000, 500];

const orNothing = <T>(answer: Promise<T>) => answer.catch(() => undefined);

const scripts = (stage: number, failed: PassSpec | undefined) =>
  Promise.all(LONGEST_LITERALS.map((longest) => workspace.ask("script", [stage, failed, longest])));

/** All of the report is about the stage that is shown. */
export async function collectReport(): Promise<string> {
  const repro = await pinnedRepro();
  const build = await orNothing(workspace.ready());
  const position = view.peek().stage;
  const stage = stageAt(build, position);
  const failure = build?.failure;
  const failed =
    failure && failure.index <= (position ?? failure.index) ? repro.passes[failure.index] : undefined;
  const state = runJob.state.peek();
  const run =
    state.status === "done" && !runJob.isStale.peek() && state.value.stage === stage
      ? state.value
      : undefined;
  return writeReport({
    link: await linkTo(repro),
    source: repro.source,
    build,
    stage,
    failedPass: failed?.name,
    rewritten: build?.loaded ? await orNothing(workspace.ask("text", [stage, false, false])) : undefined,
    run: run && { description: describeRun(run), outcome: run },
    scripts: (build?.loaded && (await orNothing(scripts(stage, failed)))) || [],
    crash: workspace.engine.crash.peek(),
  });
}
