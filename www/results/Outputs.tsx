import { type FinishedRun, runJob } from "../state/jobs";
import { attempt, workspace } from "../state/page";
import { revealed } from "../state/selection";
import { stageName } from "../state/stages";
import { formatMs } from "../ui/format";
import { download } from "../ui/transfer";
import type { NamedTensor } from "../worker/types";
import { BACKENDS } from "./backends";
import { Callout, JobView } from "./JobView";
import { OutcomeView, outputName } from "./OutcomeView";

export const NOT_RUN = (
  <p class="empty">
    Press Run or <kbd>Ctrl</kbd> <kbd>Enter</kbd> to execute the stage that is shown. Inputs are seeded
    samples until you give your own.
  </p>
);

export function downloadNpz(name: string, tensors: () => Promise<NamedTensor[]>) {
  return attempt(`Could not save ${name}`, async () =>
    download(name, await workspace.call("writeNpz", await tensors())),
  );
}

export function describeRun({ build, stage, backend, ms }: FinishedRun): string {
  const what = stage === 0 ? "The source" : `After ${stageName(build.stages[stage])}`;
  return `${what} · ${BACKENDS[backend]} back end · ${formatMs(ms)}`;
}

const namedTensors = ({ outputs, watched }: FinishedRun): NamedTensor[] => [
  ...outputs.map(({ tensor }, index) => ({ name: outputName(index, outputs.length), tensor })),
  ...watched.map(({ tensor }, index) => ({ name: `value_${index}`, tensor })),
];

export function Outputs() {
  return (
    <JobView job={runJob} idle={NOT_RUN}>
      {(run, wasCancelled) => (
        <>
          <p class="row muted" role="status">
            {describeRun(run)} <span class="spacer" />
            {run.outputs.length > 0 && (
              <button
                type="button"
                class="link"
                onClick={() => downloadNpz("outputs.npz", async () => namedTensors(run))}
              >
                Download .npz
              </button>
            )}
          </p>
          {run.build.failure && (
            <Callout tone="warning">A pass failed, so the passes from there on were not applied.</Callout>
          )}
          <OutcomeView
            outcome={run}
            wasCancelled={wasCancelled}
            watchedName={run.watchedName}
            onPlace={(place) => (revealed.value = { place, focus: true })}
          />
        </>
      )}
    </JobView>
  );
}
