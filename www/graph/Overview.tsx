import type { Camera } from "./camera";
import { nearestBox } from "./find";
import type { Drawing } from "./useCamera";

interface Props extends Drawing {
  camera: Camera;
  /** By class, the boxes that get a tick. */
  marks: Record<string, number[]>;
}

/** A scroll bar for a graph that is taller than its pane, with a tick for each box of note. Keys pan too. */
export function Overview({ camera, scene, layout: { height, centres }, marks }: Props) {
  function drag(event: PointerEvent) {
    const rail = event.currentTarget as SVGElement;
    if (event.type === "pointerdown") rail.setPointerCapture(event.pointerId);
    if (!rail.hasPointerCapture(event.pointerId)) return;
    const frame = rail.getBoundingClientRect();
    const y = height * Math.max(0, Math.min(1, (event.clientY - frame.top) / frame.height));
    // A long graph drifts sideways.
    const nearest = nearestBox(scene, (_, index) => Math.abs((centres[index]?.[1] ?? 0) - y));
    camera.scrollTo([centres[nearest ?? 0]?.[0] ?? 0, y]);
  }
  return (
    <svg
      class="overview"
      aria-hidden="true"
      viewBox={`0 0 1 ${height}`}
      preserveAspectRatio="none"
      onPointerDown={drag}
      onPointerMove={drag}
    >
      {Object.entries(marks).map(([name, boxes]) => (
        <path
          key={name}
          class={`tick-${name}`}
          d={boxes.map((box) => `M0 ${centres[box]?.[1]}h1`).join("")}
        />
      ))}
      <Thumb camera={camera} height={height} />
    </svg>
  );
}

/** Apart, since it is drawn again at each move of the camera. */
function Thumb({ camera, height }: { camera: Camera; height: number }) {
  const { top, bottom } = camera.sight.value;
  return top <= 0 && bottom >= height ? null : <rect y={top} width={1} height={bottom - top} />;
}
