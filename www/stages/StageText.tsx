import { useMemo } from "preact/hooks";
import { CodeView } from "../code/CodeView";
import { withoutTypeComments } from "../code/tokens";
import { build, type listing as shownListing, view } from "../state/page";
import { clearSelection, selectedIn, selection, selectNodes } from "../state/selection";
import { linesHolding, lineToShow, notesByLine } from "./notes";

export function StageText({ listing }: { listing: NonNullable<typeof shownListing.value> }) {
  const { types, remarks, wrap } = view.value;
  const lines = useMemo(
    () => (types ? listing.lines : listing.lines.map(withoutTypeComments)),
    [listing, types],
  );
  const changed = useMemo(() => new Set(listing.changed), [listing]);
  const notes = useMemo(
    () => notesByLine(listing, build.peek()?.stages[listing.stage]?.remarks ?? [], remarks),
    [listing, remarks],
  );
  const selected = selection.value?.stage === listing.stage ? selection.value.line : undefined;
  const nodes = selectedIn(listing.stage);
  return (
    <CodeView
      {...{ lines, wrap, changed, notes, selected }}
      focus={selected ?? lineToShow(listing, nodes)}
      lit={linesHolding(listing, nodes)}
      onSelect={(line) =>
        line === undefined
          ? clearSelection()
          : selectNodes(listing.stage, listing.nodes[line]?.slice(0, 1) ?? [], line)
      }
    />
  );
}
