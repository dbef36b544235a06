/** Verify and Overflow show two sides of one job. */
import { pageJob } from "../state/jobs";
import { passes, workspace } from "../state/page";
import { stageName } from "../state/stages";
import type { Build, Verification } from "../worker/types";

export interface Verified extends Verification {
  /** The pass at which the pipeline stopped, so that the stages from there on do not exist. */
  failedPass: string | undefined;
  /** The pass whose stage was the first that could not be run. */
  stuckAfter: string | undefined;
}

export const verifyJob = pageJob<Verified>();

export const failedPassOf = ({ failure }: Build) =>
  failure ? (passes.peek()[failure.index]?.name ?? "A pass") : undefined;

export const verify = () =>
  verifyJob.start(async (control) => {
    const build = await workspace.ready();
    const verification = await workspace.ask("verify", [], control);
    const stuck = build.stages[verification.stagesRun];
    return { ...verification, failedPass: failedPassOf(build), stuckAfter: stuck && stageName(stuck) };
  });
