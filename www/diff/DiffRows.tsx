import { Chunked } from "../code/Chunked";
import { Highlighted } from "../code/Highlighted";
import { classes } from "../ui/classes";
import type { DiffRow } from "./diff";

interface Props {
  rows: DiffRow[];
  oldLines: string[];
  newLines: string[];
  wrap: boolean;
  isLit(row: DiffRow): boolean;
  onSelect(row: DiffRow): void;
}

const SIGNS = { same: " ", added: "+", removed: "−" };
const ROLES = { same: undefined, added: "insertion", removed: "deletion" } as const;

export function DiffRows({ rows, oldLines, newLines, wrap, isLit, onSelect }: Props) {
  const textOf = (row?: DiffRow) =>
    (row?.after === undefined ? oldLines[row?.before ?? 0] : newLines[row.after]) ?? "";
  function draw(index: number) {
    const row = rows[index];
    if (!row) return null;
    const attributes = {
      role: ROLES[row.kind],
      class: classes(`line ${row.kind}`, { lit: isLit(row) }),
      "data-line": (row.after ?? row.before ?? 0) + 1,
      "data-sign": SIGNS[row.kind],
      onClick: () => onSelect(row),
    };
    return (
      <div key={index} {...attributes}>
        <Highlighted line={textOf(row)} marked={row.edits} />
      </div>
    );
  }
  return (
    <div class={classes("code diff", { wrap })} tabIndex={0}>
      <div class="code-lines" style={{ "--digits": String(rows.length).length + 2 }}>
        <Chunked count={rows.length} row={draw} plainRow={(index) => textOf(rows[index])} />
      </div>
    </div>
  );
}
