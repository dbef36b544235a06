import { useMemo } from "preact/hooks";
import { withoutTypeComments } from "../code/tokens";
import { linesHolding } from "../stages/notes";
import { StageSelect } from "../stages/StageSelect";
import { build, changeView, stage, view, workspace } from "../state/page";
import { selection, selectNodes } from "../state/selection";
import { stageAt } from "../state/stages";
import { useAsync } from "../ui/useAsync";
import type { Listing } from "../worker/types";
import { DiffRows } from "./DiffRows";
import { type DiffRow, diffLines } from "./diff";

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

function Comparison({ before, after }: { before: Side; after: Side }) {
  const { types, wrap } = view.value;
  const diff = useMemo(() => {
    const linesOf = ({ text }: Side) =>
      text
        .trimEnd()
        .split("\n")
        .map(types ? String : withoutTypeComments);
    const [oldLines, newLines] = [linesOf(before), linesOf(after)];
    return { oldLines, newLines, rows: diffLines(oldLines, newLines) };
  }, [before, after, types]);
  const count = (kind: DiffRow["kind"]) => diff.rows.filter((row) => row.kind === kind).length;
  const [added, removed] = [count("added"), count("removed")];

  const litIn = (side: Side) => linesHolding(side, new Set(selection.value?.stages[side.stage]?.nodes));
  const [litBefore, litAfter] = [litIn(before), litIn(after)];
  function select(row: DiffRow) {
    const [{ stage, nodes }, line = 0] = row.after === undefined ? [before, row.before] : [after, row.after];
    void selectNodes(stage, nodes[line]?.slice(0, 1) ?? []);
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
        {added + removed === 0 ? (
          <span class="muted">No differences</span>
        ) : (
          <>
            <span class="badge good">{added} added</span> <span class="badge error">{removed} removed</span>
          </>
        )}
      </div>
      <DiffRows
        {...diff}
        wrap={wrap}
        isLit={(row) => litBefore.has(row.before ?? -1) || litAfter.has(row.after ?? -1)}
        onSelect={select}
      />
    </>
  );
}
