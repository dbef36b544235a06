import { useRef } from "preact/hooks";
import { classes } from "../ui/classes";
import { Chunked } from "./Chunked";
import { Highlighted } from "./Highlighted";
import { useReveal } from "./useReveal";

export interface LineNote {
  kind: string;
  message: string;
}

interface Props {
  lines: string[];
  wrap: boolean;
  selected?: number | undefined;
  /** The line to bring into sight. */
  focus?: number | undefined;
  /** Lines that are related to the selection. */
  lit?: ReadonlySet<number>;
  /** Lines that the last pass wrote. */
  changed?: ReadonlySet<number>;
  notes?: ReadonlyMap<number, LineNote[]>;
  onSelect?(line: number | undefined): void;
}

const KEY_STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

/** Read-only Relay. Line numbers and notes are drawn by CSS, so the text that one selects is only the code. */
export function CodeView({ lines, wrap, selected, focus, lit, changed, notes, onSelect }: Props) {
  const element = useRef<HTMLDivElement>(null);
  useReveal(element, focus, lines);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") onSelect?.(undefined);
    if (event.key === "a" && (event.ctrlKey || event.metaKey) && element.current) {
      event.preventDefault();
      getSelection()?.selectAllChildren(element.current);
    }
    const step = KEY_STEPS[event.key];
    if (step === undefined || !onSelect) return;
    event.preventDefault();
    onSelect(Math.max(0, Math.min(lines.length - 1, (focus ?? -1) + step)));
  }

  function onClick(event: MouseEvent) {
    const line = (event.target as Element).closest<HTMLElement>("[data-line]")?.dataset.line;
    const isSelectingText = getSelection()?.isCollapsed === false;
    if (line && !isSelectingText) onSelect?.(Number(line) - 1 === selected ? undefined : Number(line) - 1);
  }

  const row = (index: number) => (
    <div
      key={index}
      data-row={index}
      data-line={index + 1}
      aria-current={index === selected || undefined}
      class={classes("line", { lit: lit?.has(index), changed: changed?.has(index) })}
    >
      <Highlighted line={lines[index] ?? ""} />
      {notes?.get(index)?.map(({ kind, message }) => (
        <span key={message} class={`line-note ${kind}`} data-note={message} />
      ))}
    </div>
  );
  return (
    <div
      ref={element}
      role="document"
      tabIndex={0}
      class={classes("code", { wrap })}
      {...{ onKeyDown, onClick }}
    >
      <div class="code-lines" style={{ "--digits": Math.max(2, String(lines.length).length) }}>
        <Chunked count={lines.length} pinned={focus} row={row} plainRow={(index) => lines[index] ?? ""} />
      </div>
    </div>
  );
}
