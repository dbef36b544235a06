import { useState } from "preact/hooks";
import { formatNumber, plural } from "../ui/format";
import type { Tensor } from "../worker/types";
import { elementAt } from "./elements";
import type { Planes } from "./plane";

interface Props {
  tensor: Tensor;
  planes: Planes;
  plane: number;
}

const FIRST_CELLS = 400;
/** A long vector is set in rows of this many. */
const VECTOR_COLUMNS = 10;

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

export function Numbers({ tensor, planes, plane }: Props) {
  const [cells, setCells] = useState(FIRST_CELLS);
  const size = planes.rows * planes.columns;
  const isVector = planes.rows === 1;
  const columns = isVector ? Math.min(planes.columns, VECTOR_COLUMNS) : planes.columns;
  const rows = Math.ceil(size / columns);
  const shownColumns = Math.min(columns, Math.ceil(Math.max(Math.sqrt(cells), cells / rows)));
  const shownRows = Math.min(rows, Math.ceil(cells / shownColumns));
  const hidden = size - shownRows * shownColumns;

  function cell(index: number) {
    if (index >= size) return <td key={index} />;
    const value = elementAt(tensor, plane * size + index);
    const text = tensor.dtype === "bool" ? (value ? "True" : "False") : formatNumber(value);
    // The space keeps neighbours apart when the table is read as plain text.
    return <td key={index} title={String(value)} class={value === 0 ? "zero" : undefined}>{`${text} `}</td>;
  }

  return (
    <div class="numbers" tabIndex={0}>
      <table aria-label="Elements">
        <tbody>
          {upTo(shownRows).map((row) => (
            <tr key={row} data-index={isVector ? row * columns : row}>
              {upTo(shownColumns).map((column) => cell(row * columns + column))}
            </tr>
          ))}
        </tbody>
      </table>
      {hidden > 0 && (
        <button type="button" class="link" onClick={() => setCells(cells * 4)}>
          Show more ({plural(hidden, "element")} hidden)
        </button>
      )}
    </div>
  );
}
