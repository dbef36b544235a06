import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Toggle } from "../ui/controls";
import { formatNumber, formatShare, formatType } from "../ui/format";
import type { Tensor } from "../worker/types";
import { coordinates } from "./elements";
import { HeatMap } from "./HeatMap";
import { Histogram } from "./Histogram";
import { Numbers } from "./Numbers";
import { planesOf } from "./plane";
import type { Summary } from "./summary";

interface Props {
  name: string;
  tensor: Tensor;
  summary: Summary;
  /** Badges and buttons for the heading. */
  children?: ComponentChildren;
}

const MODES = ["Numbers", "Histogram", "Heat map"] as const;

export function TensorView({ name, tensor, summary, children }: Props) {
  const [mode, setMode] = useState<(typeof MODES)[number]>("Numbers");
  const [chosenPlane, setPlane] = useState(0);
  const planes = planesOf(tensor.shape);
  const plane = Math.min(chosenPlane, planes.count - 1);
  const isEmpty = tensor.data.length === 0;
  return (
    <article class="tensor" aria-label={name}>
      <header class="row">
        <h3>{name}</h3> <code class="tok-type">{formatType(tensor)}</code> {children}
        <span class="spacer" />
        <span class="segments">
          {MODES.map((label) => (
            <Toggle
              key={label}
              label={label}
              title={label}
              on={mode === label}
              onChange={() => setMode(label)}
            />
          ))}
        </span>
      </header>
      {isEmpty && <p class="muted">No elements.</p>}
      {tensor.data.length > 1 && <Statistics tensor={tensor} summary={summary} />}
      {planes.count > 1 && mode !== "Histogram" && (
        <label class="row plane">
          <code>[{coordinates(plane, planes.outer).join(", ")}, :, :] </code>
          <input
            type="range"
            aria-label={`Slice of ${name}`}
            max={planes.count - 1}
            value={plane}
            onInput={(event) => setPlane(event.currentTarget.valueAsNumber)}
          />
        </label>
      )}
      {!isEmpty && mode === "Numbers" && <Numbers {...{ tensor, planes, plane }} />}
      {!isEmpty && mode === "Histogram" && <Histogram summary={summary} />}
      {!isEmpty && mode === "Heat map" && <HeatMap {...{ tensor, summary, planes, plane }} />}
    </article>
  );
}

function Statistics({ tensor, summary }: Pick<Props, "tensor" | "summary">) {
  const figures = {
    min: formatNumber(summary.min),
    max: `${formatNumber(summary.max)} at [${coordinates(summary.largestAt, tensor.shape).join(", ")}]`,
    mean: formatNumber(summary.mean, 4),
    std: formatNumber(summary.deviation, 4),
    zeros: formatShare(summary.zeros / tensor.data.length),
    ...(summary.notFinite > 0 && { "not finite": String(summary.notFinite) }),
  };
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name}>
          <dt>{name} </dt>
          <dd>{value} </dd>
        </div>
      ))}
    </dl>
  );
}
