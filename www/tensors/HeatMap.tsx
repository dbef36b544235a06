import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatNumber } from "../ui/format";
import type { Tensor } from "../worker/types";
import { elementAt, numberAt } from "./elements";
import type { Planes } from "./plane";
import type { Summary } from "./summary";

interface Props {
  tensor: Tensor;
  summary: Summary;
  planes: Planes;
  plane: number;
}

/** Dark to light, so that the order of values survives colour blindness. */
const RAMP = [
  [38, 24, 84],
  [50, 92, 160],
  [36, 158, 150],
  [140, 208, 100],
  [252, 236, 110],
];
const NOT_FINITE = [255, 0, 90];
const MOST_PIXELS = 512;
const HEIGHT = 168;

function colour(share: number): number[] {
  const position = share * (RAMP.length - 1);
  const step = Math.min(RAMP.length - 2, Math.floor(position));
  const [from = [], to = []] = RAMP.slice(step);
  return from.map((channel, index) => channel + ((to[index] ?? 0) - channel) * (position - step));
}

export function HeatMap({ tensor, summary: { min, max }, planes: { rows, columns }, plane }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState("");
  const [width, height] = [Math.min(columns, MOST_PIXELS), Math.min(rows, MOST_PIXELS)];
  const indexAt = (row: number, column: number) => (plane * rows + row) * columns + column;

  useLayoutEffect(() => {
    const image = new ImageData(width, height);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        const value = numberAt(
          tensor,
          indexAt(Math.floor((y * rows) / height), Math.floor((x * columns) / width)),
        );
        const rgb = Number.isFinite(value) ? colour((value - min) / (max - min || 1)) : NOT_FINITE;
        image.data.set([...rgb, 255], 4 * (y * width + x));
      }
    }
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [tensor, plane]);

  function point({ offsetX, offsetY, currentTarget }: PointerEvent) {
    const { clientWidth, clientHeight } = currentTarget as HTMLElement;
    const cell = (share: number, size: number) => Math.max(0, Math.min(size - 1, Math.floor(share * size)));
    const [row, column] = [cell(offsetY / clientHeight, rows), cell(offsetX / clientWidth, columns)];
    setPointed(`[${row}, ${column}] = ${formatNumber(elementAt(tensor, indexAt(row, column)))}`);
  }

  const style = {
    height: rows === 1 ? "40px" : `${HEIGHT}px`,
    width: `${Math.max(40, (HEIGHT * columns) / rows)}px`,
  };
  return (
    <figure class="heat-map">
      <canvas
        ref={canvas}
        role="img"
        aria-label="Heat map"
        {...{ width, height, style }}
        onPointerMove={point}
      />
      <figcaption>
        {formatNumber(min)}
        <span style={{ background: `linear-gradient(90deg, ${RAMP.map((rgb) => `rgb(${rgb})`)})` }} />
        {formatNumber(max)}
        <output>{pointed}</output>
      </figcaption>
    </figure>
  );
}
