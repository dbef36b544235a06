import { signal } from "@preact/signals";
import { CodeView } from "../code/CodeView";
import { withoutTypeComments } from "../code/tokens";
import { Callout, JobView, StandInWarning } from "../results/JobView";
import { open } from "../state/document";
import { pageJob } from "../state/jobs";
import { attempt, build, workspace } from "../state/page";
import { copy, downloadRepro, linkTo, pinnedRepro } from "../state/share";
import { Field, Select } from "../ui/controls";
import { plural } from "../ui/format";
import type { Reduction } from "../worker/jobs";

const SYMPTOMS = [
  ["overflow", "an overflow"],
  ["mismatch", "a pass that changes the numbers"],
  ["error", "an error that says"],
  ["remark", "a remark that says"],
] as const;

const symptom = signal<(typeof SYMPTOMS)[number][0]>("overflow");
const wanted = signal("");
const takesText = () => symptom.value === "error" || symptom.value === "remark";

const job = pageJob<Reduction & { link: string | undefined }>();

// A source with an error can be reduced too, so this job needs no build.
const reduce = () =>
  job.startOnAnySource(async (control) => {
    const kept = takesText() ? `${symptom.value}:${wanted.value}` : symptom.value;
    const reduction = await workspace.ask("reduce", [await pinnedRepro(), kept], control);
    return { ...reduction, link: await linkTo(reduction.repro) };
  });

export function Reduce() {
  return (
    <>
      <div class="row">
        <button type="button" onClick={reduce}>
          Reduce
        </button>
        <span class="muted">keeping</span>
        <Select
          label="Symptom"
          value={symptom.value}
          options={SYMPTOMS}
          onChange={(kind) => (symptom.value = kind)}
        />
        {takesText() && (
          <Field
            label="Text to keep"
            class="spacer"
            value={wanted.value}
            onChange={(text) => (wanted.value = text)}
          />
        )}
      </div>
      <JobView
        job={job}
        idle={
          <p class="muted">
            Drops outputs and passes, cuts subgraphs off and shrinks shapes, for as long as the symptom stays.
          </p>
        }
      >
        {({ repro, calls, tried, link }, wasCancelled) => (
          <>
            <Callout tone={wasCancelled ? "note" : "good"}>
              {wasCancelled ? "Cancelled. The best so far has " : "Reduced to "}
              {plural(calls, "call")} and {plural(repro.passes.length, "pass", "passes")}, after{" "}
              {plural(tried, "try", "tries")}.
            </Callout>
            <StandInWarning when={build.value?.standIns.some(({ sample }) => sample) ?? false} />
            <div class="row">
              <button type="button" onClick={() => open(repro, { saveNow: true })}>
                Open as a new draft
              </button>
              {link ? (
                <>
                  <button type="button" onClick={() => copy(link, "The link")}>
                    Copy link
                  </button>
                  <a href={link} target="_blank" rel="noreferrer">
                    Link to the reduced program
                  </a>
                </>
              ) : (
                <button
                  type="button"
                  onClick={() => attempt("Could not save the repro", () => downloadRepro(repro))}
                >
                  Download repro file
                </button>
              )}
            </div>
            <CodeView
              wrap
              lines={(repro.source.split("\n#[metadata]", 1)[0] ?? "")
                .trimEnd()
                .split("\n")
                .map(withoutTypeComments)}
            />
          </>
        )}
      </JobView>
    </>
  );
}
