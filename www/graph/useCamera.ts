import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Camera } from "./camera";
import type { Layout } from "./dot";
import { nearestBox } from "./find";
import type { Box, Scene } from "./scene";

export interface Drawing {
  scene: Scene;
  layout: Layout;
}

/** Where in the source a box comes from, which is what the boxes of two stages have in common. */
const offsetOf = (box: Box | undefined) => box?.members[0]?.offset ?? Number.NaN;

/** A camera that keeps `focus`, a box, in sight. Without one, it stays on the same part of the model. */
export function useCamera(svg: RefObject<SVGSVGElement | null>, { scene, layout }: Drawing, focus?: number) {
  const camera = useMemo(() => new Camera(() => svg.current?.getBoundingClientRect() ?? new DOMRect()), []);
  const shown = useRef<Drawing>(null);

  useLayoutEffect(() => {
    const before = shown.current;
    shown.current = { scene, layout };
    if (!before || !camera.hasMoved || camera.canShowWhole(layout)) camera.open(layout);
    else keepPlace(camera, before, { scene, layout });
  }, [layout]);

  useLayoutEffect(() => {
    const [centre, box] = [layout.centres[focus ?? -1], scene.boxes[focus ?? -1]];
    if (centre && box) camera.reveal(centre, box);
  }, [layout, focus]);
  return camera;
}

function keepPlace(camera: Camera, before: Drawing, now: Drawing) {
  const { left, right, top, bottom } = camera.sight.peek();
  const inMiddle = nearestBox(before.scene, (box, index) => {
    const [x = 0, y = 0] = before.layout.centres[index] ?? [];
    const distance = Math.hypot(x - (left + right) / 2, y - (top + bottom) / 2);
    return Number.isNaN(offsetOf(box)) ? Number.NaN : distance;
  });
  const offset = offsetOf(before.scene.boxes[inMiddle ?? -1]);
  const counterpart = nearestBox(now.scene, (box) => Math.abs(offsetOf(box) - offset));
  const [from, to] = [before.layout.centres[inMiddle ?? -1], now.layout.centres[counterpart ?? -1]];
  if (from && to) camera.shift(from, to);
  else camera.open(now.layout);
}
