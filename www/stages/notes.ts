import type { LineNote } from "../code/CodeView";
import type { Listing, Remark } from "../worker/types";

/** A fused call can collect the remarks of many nodes; the list of remarks has them all. */
const MOST_PER_LINE = 3;

const KIND_ORDER = ["warning", "missed", "note", "applied"];

/** Sorts remarks so that what the user must know, or can act on, comes first. */
export const byUrgency = (a: Pick<Remark, "kind">, b: Pick<Remark, "kind">) =>
  KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind);

/** Without `showsAll`, only warnings. */
export function notesByLine({ remarkLines }: Listing, remarks: Remark[], showsAll = true) {
  const notes = new Map<number, LineNote[]>();
  const placed = remarks.map((remark, index) => ({ ...remark, line: remarkLines[index] ?? 0 }));
  for (const { kind, message: marked, line } of placed.sort(byUrgency)) {
    if (!showsAll && kind !== "warning") break;
    const message = marked.replaceAll("`", "");
    const onLine = notes.get(line) ?? [];
    if (onLine.length < MOST_PER_LINE && !onLine.some((note) => note.message === message)) {
      notes.set(line, [...onLine, { kind, message }]);
    }
  }
  return notes;
}

export function linesHolding({ nodes }: Listing, wanted: ReadonlySet<number>): Set<number> {
  if (wanted.size === 0) return new Set();
  return new Set(nodes.flatMap((ids, line) => (ids.some((id) => wanted.has(id)) ? [line] : [])));
}

/** The line to scroll to for a selection: one that computes a selected node, rather than one that only binds it. */
export function lineToShow(listing: Listing, wanted: ReadonlySet<number>): number | undefined {
  const lines = [...linesHolding(listing, wanted)];
  return lines.find((line) => wanted.has(listing.nodes[line]?.[0] ?? -1)) ?? lines[0];
}
