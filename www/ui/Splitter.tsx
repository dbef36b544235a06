import type { Signal } from "@preact/signals";

interface Props {
  label: string;
  orientation: "vertical" | "horizontal";
  /** The percentage of the parent that lies before the splitter. */
  position: Signal<number>;
}

const LIMITS = { min: 12, max: 88 };
const KEY_STEPS: Record<string, number> = { ArrowLeft: -4, ArrowUp: -4, ArrowRight: 4, ArrowDown: 4 };

export function Splitter({ label, orientation, position }: Props) {
  function moveTo(percent: number) {
    position.value = Math.max(LIMITS.min, Math.min(LIMITS.max, percent));
  }
  function drag(event: PointerEvent) {
    const handle = event.currentTarget as HTMLElement;
    if (!handle.hasPointerCapture(event.pointerId) || !handle.parentElement) return;
    const { left, top, width, height } = handle.parentElement.getBoundingClientRect();
    moveTo(
      100 * (orientation === "vertical" ? (event.clientX - left) / width : (event.clientY - top) / height),
    );
  }
  return (
    <hr
      class="splitter"
      tabIndex={0}
      aria-label={label}
      aria-orientation={orientation}
      aria-valuenow={Math.round(position.value)}
      aria-valuemin={LIMITS.min}
      aria-valuemax={LIMITS.max}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={(event) => moveTo(position.value + (KEY_STEPS[event.key] ?? 0))}
    />
  );
}
