import type { LineNote } from "../code/CodeView";
import type { Listing, Remark } from "../worker/types";

/** A fused call can collect the remarks of many nodes; the list of remarks has them all. */
const MOST_PER_LINE = 3;

export function notesByLine({ remarkLines }: Listing, remarks: Remark[]): Map<number, LineNote[]> {
  const notes = new Map<number, LineNote[]>();
  for (const [index, { kind, message: marked }] of remarks.entries()) {
    const line = remarkLines[index] ?? 0;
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
