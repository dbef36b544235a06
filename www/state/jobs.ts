/** The page's run. */
import type { Outcome } from "../worker/jobs";
import type { Build, Project } from "../worker/types";
import { opened } from "./document";
import { Job } from "./job";
import { changeView, project, view, workspace } from "./page";
import { everythingRead } from "./reading";
import { stageAt } from "./stages";

export interface FinishedRun extends Outcome {
  build: Build;
  stage: number;
  backend: Project["backend"];
  /** What the watched value is called. */
  watchedName?: string | undefined;
}

/** A job whose result is dropped when something else is opened. */
export function pageJob<T>(): Job<T> {
  const job = new Job<T>(workspace);
  opened.subscribe(() => job.reset());
  return job;
}

export const runJob = pageJob<FinishedRun>();

/** Runs the stage that is shown. */
export async function run(watch?: { node: number; name: string }) {
  runJob.reset();
  await everythingRead();
  if (watch || view.peek().tool !== "profile") changeView({ tool: "outputs" });
  return runJob.start(async (control) => {
    const build = await workspace.ready();
    const stage = stageAt(build, view.peek().stage);
    const { backend } = project.peek();
    const outcome = await workspace.ask("run", [stage, backend, watch ? [watch.node] : []], control);
    return { ...outcome, build, stage, backend, watchedName: watch?.name };
  });
}
