import { useMemo, useState } from "preact/hooks";
import { withoutTypeComments } from "../code/tokens";
import { ChangeStepper } from "../stages/ChangeStepper";
import { linesHolding, lineToShow } from "../stages/notes";
import { StageSelect } from "../stages/StageSelect";
import { build, changeView, stage, view, workspace } from "../state/page";
import { selectedIn, selection, selectNodes } from "../state/selection";
import { stageAt } from "../state/stages";
import { useAsync } from "../ui/useAsync";
import type { Listing } from "../worker/types";
import { DiffRows } from "./DiffRows";
import { changeStarts, type DiffRow, diffLines } from "./diff";

interface Side extends Listing {
  stage: number;
}

const side = async (stage: number): Promise<Side> => ({
  ...(await workspace.ask("listing", [stage])),
  stage,
});

export function DiffView() {
  const { diffFrom } = view.value;
  const to = stage.value;
  const from = diffFrom === null ? Math.max(0, to - 1) : stageAt(build.value, diffFrom);
  const { value: sides, error } = useAsync(
    () => Promise.all([side(from), side(to)]),
    [build.value, from, to],
  );
  if (!sides) return <p class="empty">{error}</p>;
  return <Comparison before={sides[0]} after={sides[1]} />;
}

/** The line that was clicked, or else the selection's place in the later stage, or in the earlier. */
function selectedRow(rows: DiffRow[], before: Side, after: Side): number | undefined {
  const { stage, line } = selection.value ?? {};
  const candidates: ["before" | "after", number | undefined][] = [
    ["after", stage === after.stage ? line : undefined],
    ["before", stage === before.stage ? line : undefined],
    ["after", lineToShow(after, selectedIn(after.stage))],
    ["before", lineToShow(before, selectedIn(before.stage))],
  ];
  const found = candidates.find(([, line]) => line !== undefined);
  return found && rows.findIndex((row) => row[found[0]] === found[1]);
}

function Comparison({ before, after }: { before: Side; after: Side }) {
  const { types, wrap } = view.value;
  const diff = useMemo(() => {
    const linesOf = ({ text }: Side) =>
      text
        .trimEnd()
        .split("\n")
        .map(types ? String : withoutTypeComments);
    const [oldLines, newLines] = [linesOf(before), linesOf(after)];
    const rows = diffLines({ ...before, lines: oldLines }, { ...after, lines: newLines });
    return { oldLines, newLines, rows };
  }, [before, after, types]);
  const count = (kind: DiffRow["kind"]) => diff.rows.filter((row) => row.kind === kind).length;
  const [added, removed] = [count("added"), count("removed")];

  const changes = useMemo(() => changeStarts(diff.rows), [diff]);

  const litIn = (side: Side) => linesHolding(side, selectedIn(side.stage));
  const [litBefore, litAfter] = [litIn(before), litIn(after)];
  const start = useMemo(
    () => ({ row: selectedRow(diff.rows, before, after) ?? (selection.value ? undefined : changes[0]) }),
    [diff, selection.value],
  );
  // The change that the user stepped to, until the diff or the selection changes.
  const [step, setStep] = useState<{ row: number; since: typeof start }>();
  const focus = step?.since === start ? step : start;

  function select(row: DiffRow) {
    const [{ stage, nodes }, line = 0] = row.after === undefined ? [before, row.before] : [after, row.after];
    void selectNodes(stage, nodes[line]?.slice(0, 1) ?? [], line);
  }
  return (
    <>
      <div class="bar inner">
        <span class="muted">Compared with</span>
        <StageSelect
          label="Compared with"
          stage={before.stage}
          onChange={(diffFrom) => changeView({ diffFrom })}
        />
        <span class="spacer" />
        <ChangeStepper changes={changes} at={focus.row} onGo={(row) => setStep({ row, since: start })} />
        {added + removed === 0 ? (
          <span class="muted">No differences</span>
        ) : (
          <span>
            <span class="badge good">{added} added</span> <span class="badge error">{removed} removed</span>
          </span>
        )}
      </div>
      <DiffRows
        {...diff}
        {...{ wrap, focus }}
        isLit={(row) => litBefore.has(row.before ?? -1) || litAfter.has(row.after ?? -1)}
        onSelect={select}
      />
    </>
  );
}
