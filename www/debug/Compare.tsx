import { JobView, StandInWarning } from "../results/JobView";
import { outputName } from "../results/OutcomeView";
import { readBytes } from "../state/files";
import { pageJob } from "../state/jobs";
import { changeView, project, view, workspace } from "../state/page";
import { selectNodes } from "../state/selection";
import { Field, FileButton } from "../ui/controls";
import type { Control } from "../worker/engine";
import type { Comparison, Difference } from "../worker/types";
import { ComparisonDetails, VerdictTable } from "./Comparisons";

interface Compared {
  /** What the last stage was compared with. */
  other: string;
  comparison: Comparison;
  usesStandIns: boolean;
  stage: number;
}

const job = pageJob<Compared>();
const lastStage = async () => (await workspace.ready()).stages.length - 1;

async function withProgram(other: string, source: string, control: Control): Promise<Compared> {
  if (source.trim() === "") throw new Error("Paste a second program first.");
  const setup = { weights: project.peek().setup.weights };
  const answer = await workspace.ask("compare", [{ source, setup, passes: [] }], control);
  return { ...answer, other, stage: await lastStage() };
}

function verdictOf({ differing, withinRounding }: Difference): Comparison["verdict"] {
  if (differing === 0) return "identical";
  return withinRounding ? "within rounding" : "wrong";
}

/** Tensors are matched to outputs by the names that a download gives them, or else in order. */
async function withExpected(file: File, control: Control): Promise<Compared> {
  const given = await workspace.call("readTensors", await readBytes(file));
  const stage = await lastStage();
  const { outputs, failure, usesStandIns } = await workspace.ask(
    "run",
    [stage, project.peek().backend, []],
    control,
  );
  control.signal?.throwIfAborted();
  if (failure) throw new Error(failure.message);
  const byName = outputs.flatMap(
    (_, index) => given.find(({ name }) => name === outputName(index, outputs.length)) ?? [],
  );
  const expected = (byName.length === outputs.length ? byName : given).map(({ tensor }) => tensor);
  const difference = await workspace.call(
    "compareTensors",
    expected,
    outputs.map(({ tensor }) => tensor),
  );
  const comparison = {
    verdict: verdictOf(difference),
    difference,
    explanation: null,
    parting: null,
    layers: [],
  };
  return { other: file.name, comparison, usesStandIns, stage };
}

async function withFile(file: File, control: Control) {
  const { repro } = await workspace.call("openFile", await readBytes(file));
  return withProgram(file.name, repro.source, control);
}

export function Compare() {
  const { second } = view.value;
  return (
    <>
      <Field
        label="Second program"
        multiline
        mostRows={5}
        placeholder="Paste a second program. It gets the same inputs as the last stage, and no passes."
        value={second}
        onChange={(second) => changeView({ second })}
      />
      <div class="row">
        <button
          type="button"
          onClick={() => job.start((control) => withProgram("Second program", second, control))}
        >
          Compare programs
        </button>
        <span class="muted">or with</span>
        <FileButton onFiles={([file]) => file && job.start((control) => withFile(file, control))}>
          A program file…
        </FileButton>
        <FileButton
          accept=".npy,.npz,.safetensors"
          onFiles={([file]) => file && job.start((control) => withExpected(file, control))}
        >
          Expected .npy or .npz…
        </FileButton>
      </div>
      <JobView job={job}>
        {({ other, comparison, usesStandIns, stage }) => (
          <>
            <StandInWarning when={usesStandIns} />
            <VerdictTable
              subject="Last stage against"
              wrongAs="different"
              rows={[{ name: other, ...comparison }]}
            />
            <ComparisonDetails
              title="Layer by layer"
              sides={["Last stage", other]}
              comparison={comparison}
              onSelect={(node) => selectNodes(stage, [node])}
            />
          </>
        )}
      </JobView>
    </>
  );
}
