const MARGIN = 8;
const GAP = 4;

/** Puts a popover under its anchor, or over it where there is more room, and keeps it on the screen. */
export function placePopup(popup: HTMLElement, anchor: HTMLElement) {
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const roomBelow = innerHeight - bottom - MARGIN;
  const roomAbove = top - MARGIN;
  const opensUp = roomBelow < Math.min(popup.scrollHeight, 260) && roomAbove > roomBelow;
  Object.assign(popup.style, {
    left: `${Math.max(MARGIN, Math.min(left, innerWidth - popup.offsetWidth - MARGIN))}px`,
    top: opensUp ? "auto" : `${bottom + GAP}px`,
    bottom: opensUp ? `${innerHeight - top + GAP}px` : "auto",
    maxHeight: `${(opensUp ? roomAbove : roomBelow) - GAP}px`,
  });
}
