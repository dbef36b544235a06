/** How two runs differ. */
import { useMemo, useState } from "preact/hooks";
import { placeLabel } from "../code/place";
import { summarize } from "../tensors/summary";
import { TensorView } from "../tensors/TensorView";
import { Toggle } from "../ui/controls";
import { formatDecibels, formatNumber, formatShare, formatType } from "../ui/format";
import { WithCode } from "../ui/Messages";
import type { Comparison, NodeValue, Parting } from "../worker/types";
import { ErrorChart } from "./ErrorChart";
import type { Located } from "./locate";

const TONES: Record<Comparison["verdict"], string> = {
  identical: "good",
  "within rounding": "good",
  "lossy by design": "warning",
  "cannot tell": "note",
  wrong: "error",
};

export interface VerdictRow extends Pick<Comparison, "verdict" | "difference" | "explanation"> {
  name: string;
}

interface TableProps {
  subject: string;
  rows: VerdictRow[];
  /** What to call a difference beyond rounding where neither side is known to be right. */
  wrongAs?: string;
  /** The project has changed since, so the verdicts get no colour. */
  isStale: boolean;
}

export function VerdictTable({ subject, rows, isStale, wrongAs = "wrong" }: TableProps) {
  if (rows.length === 0) return null;
  return (
    <table class="data" aria-label="Verdicts">
      <thead>
        <tr>
          <th>{subject}</th>
          <th>Verdict</th>
          <th class="figure">Largest error</th>
          <th class="figure">Differing</th>
          <th class="figure">SQNR</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, verdict, difference, explanation }, index) => (
          <tr key={index}>
            <td class="name">{name} </td>
            <td>
              <span class={`badge ${isStale ? "" : TONES[verdict]}`}>
                {verdict === "wrong" ? wrongAs : verdict}
              </span>{" "}
            </td>
            {difference ? (
              <>
                <td class="figure">{formatNumber(difference.largestError, 3)} </td>
                <td class="figure">{formatShare(difference.differing)} </td>
                <td class="figure">{formatDecibels(difference.sqnr)} </td>
              </>
            ) : (
              <td colSpan={3}>
                <WithCode text={explanation ?? ""} />
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface DetailsProps {
  title: string;
  sides: [string, string];
  comparison: Comparison;
  /** Gets a node of the first side. */
  onSelect(node: Located): void;
}

export function ComparisonDetails({ title, sides, comparison, onSelect }: DetailsProps) {
  const { verdict, layers, explanation, difference } = comparison;
  // A loss by design builds up over many layers, and the chart shows where it starts.
  const parting = verdict === "lossy by design" && layers.length > 0 ? null : comparison.parting;
  if (!parting && layers.length === 0 && !(explanation && difference)) return null;
  return (
    <section class="stack" aria-label={`Details of ${title}`}>
      <h3>{title}</h3>
      {explanation && difference && (
        <p>
          <WithCode text={explanation} />
        </p>
      )}
      {parting && <PartingView {...{ parting, sides, onSelect }} />}
      {layers.length > 0 && <ErrorChart layers={layers} onSelect={onSelect} />}
    </section>
  );
}

function PartingView({
  parting,
  sides,
  onSelect,
}: Pick<DetailsProps, "sides" | "onSelect"> & { parting: Parting }) {
  const [showsTensors, setShowsTensors] = useState(false);
  const { before, after, index, difference } = parting;
  const spell = ({ element, tensor }: NodeValue) => (difference ? element : formatType(tensor));
  return (
    <>
      <div class="row tool-header">
        <p>
          The numbers first part at <code>{before.op}</code>{" "}
          {before.place && (
            <button type="button" class="link" onClick={() => onSelect(before)}>
              {placeLabel(before.place)}
            </button>
          )}
          {after.op !== before.op && (
            <>
              {" "}
              (then <code>{after.op}</code>)
            </>
          )}
          : {difference && `element [${index.join(", ")}] is `}
          <code>{spell(before)}</code> against <code>{spell(after)}</code>.
        </p>
        <Toggle label="Both tensors" title="Show both tensors" on={showsTensors} onChange={setShowsTensors} />
      </div>
      {showsTensors &&
        [before, after].map((value, side) => (
          <Side key={side} name={`${sides[side]}: ${value.op}`} value={value} />
        ))}
    </>
  );
}

function Side({ name, value: { tensor } }: { name: string; value: NodeValue }) {
  const summary = useMemo(() => summarize(tensor), [tensor]);
  return <TensorView {...{ name, tensor, summary }} />;
}
