import { Callout, JobView, StandInWarning } from "../results/JobView";
import { Findings } from "./Findings";
import { ToolHeader } from "./ToolHeader";
import { verify, verifyJob } from "./verification";

export function Overflow() {
  return (
    <>
      <ToolHeader action="Find overflow" onStart={verify}>
        Looks in every stage for integers that wrap, division by zero, and the first NaN or infinity.
      </ToolHeader>
      <JobView job={verifyJob}>
        {({ findings, usesStandIns }) => (
          <>
            <StandInWarning when={usesStandIns} />
            {findings.length === 0 && (
              <Callout tone="good">Nothing wraps, and every value is finite, on these inputs.</Callout>
            )}
            <Findings findings={findings} />
          </>
        )}
      </JobView>
    </>
  );
}
