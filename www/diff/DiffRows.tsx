import { useRef } from "preact/hooks";
import { Chunked } from "../code/Chunked";
import { Highlighted } from "../code/Highlighted";
import { useReveal } from "../code/useReveal";
import { classes } from "../ui/classes";
import type { DiffRow } from "./diff";

interface Props {
  rows: DiffRow[];
  oldLines: string[];
  newLines: string[];
  wrap: boolean;
  /** The row to bring into sight. A new object does so again. */
  focus: { row: number | undefined };
  isLit(row: DiffRow): boolean;
  onSelect(row: DiffRow): void;
}

const SIGNS = { same: " ", added: "+", removed: "−" };
const ROLES = { same: undefined, added: "insertion", removed: "deletion" } as const;

export function DiffRows({ rows, oldLines, newLines, wrap, focus, isLit, onSelect }: Props) {
  const element = useRef<HTMLDivElement>(null);
  useReveal(element, focus.row, focus);
  const textOf = (row?: DiffRow) =>
    (row?.after === undefined ? oldLines[row?.before ?? 0] : newLines[row.after]) ?? "";
  function draw(index: number) {
    const row = rows[index];
    if (!row) return null;
    const attributes = {
      role: ROLES[row.kind],
      class: classes(`line ${row.kind}`, { lit: isLit(row) }),
      "aria-current": index === focus.row || undefined,
      "data-row": index,
      "data-line": (row.after ?? row.before ?? 0) + 1,
      "data-sign": SIGNS[row.kind],
      onClick: () => onSelect(row),
    };
    return (
      <div key={index} {...attributes}>
        <Highlighted line={textOf(row)} marked={row.edits} />
        {row.note && <span class="line-note note" data-note={row.note} />}
      </div>
    );
  }
  return (
    <div ref={element} class={classes("code diff", { wrap })} tabIndex={0}>
      <div class="code-lines" style={{ "--digits": String(rows.length).length + 2 }}>
        <Chunked
          count={rows.length}
          pinned={focus.row}
          row={draw}
          plainRow={(index) => textOf(rows[index])}
        />
      </div>
    </div>
  );
}
