/** Verify and Overflow show two sides of one job. */
import { pageJob } from "../state/jobs";
import { workspace } from "../state/page";
import type { Verification } from "../worker/types";

export const verifyJob = pageJob<Verification>();

export const verify = () => verifyJob.start((control) => workspace.ask("verify", [], control));
