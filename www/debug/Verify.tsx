import { Callout, JobView, StandInWarning } from "../results/JobView";
import { selectNodes } from "../state/selection";
import { plural } from "../ui/format";
import type { Verification } from "../worker/types";
import { ComparisonDetails, VerdictTable } from "./Comparisons";
import { Findings } from "./Findings";
import { ToolHeader } from "./ToolHeader";
import { verify, verifyJob } from "./verification";

const nameOf = (pass: string) => pass.split("(", 1)[0] ?? pass;

export function Verify() {
  return (
    <>
      <ToolHeader action="Verify passes" onStart={verify}>
        Gives every stage the same inputs, and checks that each pass keeps the numbers.
      </ToolHeader>
      <JobView job={verifyJob}>{(verification) => <Report {...verification} />}</JobView>
    </>
  );
}

function Report({ ok, usesStandIns, passes, findings }: Verification) {
  const wrong = passes.find(({ comparison }) => comparison.verdict === "wrong");
  const notable = passes.filter(({ comparison }) =>
    ["wrong", "lossy by design"].includes(comparison.verdict),
  );
  return (
    <>
      {wrong && <Callout tone="error">{nameOf(wrong.pass)} changes the numbers.</Callout>}
      {ok && notable.length === 0 && (
        <Callout tone="good">
          {passes.length > 0
            ? `The numbers hold through ${plural(passes.length, "pass", "passes")}`
            : "There are no passes to check"}
          , and nothing overflows.
        </Callout>
      )}
      <StandInWarning when={usesStandIns} />
      <Findings findings={findings} />
      <VerdictTable
        subject="Pass"
        rows={passes.map(({ pass, comparison }) => ({ name: nameOf(pass), ...comparison }))}
      />
      {notable.map(({ stage, pass, comparison }) => (
        <ComparisonDetails
          key={stage}
          title={nameOf(pass)}
          sides={["Before", "After"]}
          comparison={comparison}
          onSelect={(node) => selectNodes(stage - 1, [node])}
        />
      ))}
    </>
  );
}
