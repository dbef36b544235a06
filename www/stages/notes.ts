import type { LineNote } from "../code/CodeView";
import type { Listing, Remark } from "../worker/types";

/** A fused call can collect the remarks of many nodes; the list of remarks has them all. */
const MOST_PER_LINE = 3;

/** Warnings come first, and without `showsAll` alone. */
export function notesByLine({ remarkLines }: Listing, remarks: Remark[], showsAll = true) {
  const notes = new Map<number, LineNote[]>();
  const placed = remarks.map((remark, index) => ({ ...remark, line: remarkLines[index] ?? 0 }));
  const warnings = placed.filter(({ kind }) => kind === "warning");
  for (const { kind, message: marked, line } of showsAll ? [...warnings, ...placed] : warnings) {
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
