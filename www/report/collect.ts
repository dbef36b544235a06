/** Gathers a bug report from the page. It must also work on a project that crashes the compiler. */
import { describeRun } from "../results/Outputs";
import { runJob } from "../state/jobs";
import { catalog, view, workspace } from "../state/page";
import { linkTo, pinnedRepro } from "../state/share";
import { stageAt } from "../state/stages";
import type { Build, Repro } from "../worker/types";
import { writeReport } from "./markdown";
import { writeScript } from "./script";

/** A longer module is read from a file. */
const LONGEST_INLINE_MODULE = 20_000;

const orNothing = <T>(answer: Promise<T>) => answer.catch(() => undefined);

async function scripts({ passes, setup }: Repro, build: Build, count: number): Promise<string[]> {
  const module = await workspace.ask("text", [0, true, true]);
  const applied = passes.filter(({ enabled = true }) => enabled).slice(0, count);
  const steps = {
    passes: applied.filter(({ name }, index) => name !== "MergeComposite" || index < build.stages.length - 1),
    registry: catalog.peek().passes,
    inputs: build.inputs,
    given: setup.inputs ?? {},
  };
  const modules = module.length <= LONGEST_INLINE_MODULE ? [module, undefined] : [undefined];
  return modules.map((module) => writeScript({ ...steps, module }));
}

/** All of the report is about the stage that is shown. */
export async function collectReport(): Promise<string> {
  const repro = await pinnedRepro();
  const build = await orNothing(workspace.ready());
  const position = view.peek().stage;
  const stage = stageAt(build, position);
  const failure = build?.failure;
  const failedPass =
    failure && failure.index <= (position ?? failure.index) ? repro.passes[failure.index]?.name : undefined;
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
    failedPass,
    rewritten: build?.loaded ? await orNothing(workspace.ask("text", [stage, false, false])) : undefined,
    run: run && { description: describeRun(run), outcome: run },
    scripts: (build?.loaded && (await orNothing(scripts(repro, build, stage + (failedPass ? 1 : 0))))) || [],
    crash: workspace.engine.crash.peek(),
  });
}
