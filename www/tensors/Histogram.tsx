import { formatNumber, plural } from "../ui/format";
import type { Summary } from "./summary";

export function Histogram({ summary: { histogram, binWidth, min, max } }: { summary: Summary }) {
  const tallest = Math.max(...histogram);
  const edge = (bin: number) => formatNumber(min + bin * binWidth, 4);
  return (
    <figure class="histogram">
      <div role="img" aria-label={`Histogram from ${formatNumber(min)} to ${formatNumber(max)}`}>
        {histogram.map((count, bin) => (
          <span
            key={bin}
            title={`[${edge(bin)}, ${edge(bin + 1)}): ${plural(count, "element")}`}
            style={{ "--height": count === 0 ? "0px" : `max(1px, ${(100 * count) / tallest}%)` }}
          />
        ))}
      </div>
      <figcaption>
        <span>{formatNumber(min)}</span>
        <span>tallest bin: {tallest.toLocaleString("en")}</span>
        <span>{formatNumber(max)}</span>
      </figcaption>
    </figure>
  );
}
