import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** Rows near a new position are drawn in full a few frames later, which changes their height. */
const SETTLING_FRAMES = 5;

/** Brings the row with this `data-row` into sight, whenever it or `occasion` changes. */
export function useReveal(
  scroller: RefObject<HTMLElement | null>,
  row: number | undefined,
  occasion: unknown,
) {
  useLayoutEffect(() => {
    if (row === undefined) return;
    let request = 0;
    const follow = (frames: number) => {
      reveal(scroller.current, row);
      if (frames > 0) request = requestAnimationFrame(() => follow(frames - 1));
    };
    follow(SETTLING_FRAMES);
    return () => cancelAnimationFrame(request);
  }, [row, occasion]);
}

/** Scrolls only the code; `scrollIntoView` would also move the page on a phone. */
function reveal(scroller: HTMLElement | null, index: number) {
  const row = scroller?.querySelector(`[data-row="${index}"]`);
  if (!scroller || !row) return;
  const frame = scroller.getBoundingClientRect();
  const { top, bottom, height } = row.getBoundingClientRect();
  const roomAbove = Math.max(0, frame.height - height) / 3;
  if (top < frame.top || bottom > frame.bottom) scroller.scrollTop += top - frame.top - roomAbove;
}
