import { useMemo } from "preact/hooks";
import { CodeView } from "../code/CodeView";
import { withoutTypeComments } from "../code/tokens";
import { build, type listing as shownListing, view } from "../state/page";
import { clearSelection, selection, selectNodes } from "../state/selection";
import { linesHolding, notesByLine } from "./notes";

export function StageText({ listing }: { listing: NonNullable<typeof shownListing.value> }) {
  const { types, remarks, wrap } = view.value;
  const lines = useMemo(
    () => (types ? listing.lines : listing.lines.map(withoutTypeComments)),
    [listing, types],
  );
  const changed = useMemo(() => new Set(listing.changed), [listing]);
  const notes = useMemo(
    () => notesByLine(listing, (remarks && build.peek()?.stages[listing.stage]?.remarks) || []),
    [listing, remarks],
  );
  const { stage, line, stages } = selection.value ?? {};
  return (
    <CodeView
      {...{ lines, wrap, changed, notes }}
      selected={stage === listing.stage ? line : undefined}
      lit={linesHolding(listing, new Set(stages?.[listing.stage]?.nodes))}
      onSelect={(line) =>
        line === undefined
          ? clearSelection()
          : selectNodes(listing.stage, listing.nodes[line]?.slice(0, 1) ?? [], line)
      }
    />
  );
}
