import { placeLabel } from "../code/place";
import { formatDecibels, formatNumber, formatShare } from "../ui/format";
import type { Layer } from "../worker/types";
import type { Located } from "./locate";

const MOST_LAYERS = 500;
/** The bars are on a scale of at least this many decibels. */
const LEAST_SCALE = 50;
/** Below this, quantization usually costs accuracy. */
const POOR_SQNR = 20;

/** A bar for each layer, in the order of the run. It is a table, so it reads without sight too. */
export function ErrorChart({ layers, onSelect }: { layers: Layer[]; onSelect(node: Located): void }) {
  const shown = layers.slice(0, MOST_LAYERS);
  const scale = Math.max(
    LEAST_SCALE,
    ...shown.map(({ difference }) => difference.sqnr).filter(Number.isFinite),
  );
  const bar = (share: number, tone: string, text: string) => (
    <td class={`bar-cell ${tone}`}>
      <div>
        <span style={{ "--filled": `${100 * Math.max(0, Math.min(1, share))}%` }} /> {text}{" "}
      </div>
    </td>
  );
  return (
    <table class="data chart" aria-label="Error by layer">
      <thead>
        <tr>
          <th>Layer</th>
          <th>SQNR (longer is better)</th>
          <th class="figure">Largest error</th>
          <th>Saturated</th>
        </tr>
      </thead>
      <tbody>
        {shown.map(({ node, op, place, difference: { sqnr, largestError }, saturated }) => (
          <tr key={node}>
            <td class="name">
              <code>{op}</code>{" "}
              {place && (
                <button type="button" class="link" onClick={() => onSelect({ node, place })}>
                  {placeLabel(place)}
                </button>
              )}{" "}
            </td>
            {bar(sqnr / scale, sqnr < POOR_SQNR ? "error" : "note", formatDecibels(sqnr))}
            <td class="figure">{formatNumber(largestError, 3)} </td>
            {saturated === null ? <td /> : bar(saturated, "warning", formatShare(saturated))}
          </tr>
        ))}
      </tbody>
      {layers.length > MOST_LAYERS && <caption>The first {MOST_LAYERS} layers</caption>}
    </table>
  );
}
