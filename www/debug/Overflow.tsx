import { Callout, JobView, StandInWarning } from "../results/JobView";
import { Findings } from "./Findings";
import { ToolHeader } from "./ToolHeader";
import { type Verified, verify, verifyJob } from "./verification";

export function Overflow() {
  return (
    <>
      <ToolHeader action="Find overflow" onStart={verify}>
        Looks in every stage for integers that wrap, division by zero, and the first NaN or infinity.
      </ToolHeader>
      <JobView job={verifyJob}>{(verified) => <Report {...verified} />}</JobView>
    </>
  );
}

function Report({ findings, basis, failedPass, stuckAfter }: Verified) {
  return (
    <>
      {failedPass && (
        <Callout tone="error">
          {failedPass} failed, so its stage and those after it were not searched.
        </Callout>
      )}
      {stuckAfter && (
        <Callout tone="error">
          The program no longer runs after {stuckAfter}, so the search ended there.
        </Callout>
      )}
      <StandInWarning when={basis.standIns.length > 0} />
      {findings.length === 0 && !failedPass && !stuckAfter && !verifyJob.isStale.value && (
        <Callout tone="good">Nothing wraps, and every value is finite, on these inputs.</Callout>
      )}
      <Findings findings={findings} />
    </>
  );
}
