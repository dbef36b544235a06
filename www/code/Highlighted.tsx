import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { classes } from "../ui/classes";
import { truncate } from "../ui/format";
import { tokenize } from "./tokens";

export type Range = [from: number, to: number];

/** A wide tuple can be megabytes long, which would take the browser seconds to lay out. */
const COLOURED_CHARACTERS = 4000;
const SHOWN_CHARACTERS = 40_000;
/** A comment up to this long moves to the next row whole. */
const UNBROKEN_CHARACTERS = 52;

/** `marked` ranges, in order, stand out from the rest. */
export function Highlighted({ line, marked }: { line: string; marked?: Range[] | undefined }) {
  // Most lines survive an edit, and Preact skips an element that it has seen.
  return useMemo(
    () => <>{highlight(`${truncate(line, SHOWN_CHARACTERS)}\n`, marked ?? [])}</>,
    [line, marked],
  );
}

function highlight(text: string, marked: Range[]): ComponentChild[] {
  const tokens = [...tokenize(text.slice(0, COLOURED_CHARACTERS))];
  function colour(start: number, end: number) {
    const parts: ComponentChild[] = [];
    let done = start;
    for (const token of tokens) {
      const [from, to] = [Math.max(start, token.from), Math.min(end, token.to)];
      if (from >= to) continue;
      if (from > done) parts.push(text.slice(done, from));
      const unbroken = token.kind === "comment" && to - from <= UNBROKEN_CHARACTERS;
      parts.push(<span class={classes(`tok-${token.kind}`, { unbroken })}>{text.slice(from, to)}</span>);
      done = to;
    }
    return [...parts, text.slice(done, end)];
  }
  const upToLastMark = marked.flatMap(([from, to], index) => [
    ...colour(marked[index - 1]?.[1] ?? 0, from),
    <mark key={from}>{text.slice(from, to)}</mark>,
  ]);
  return [...upToLastMark, ...colour(marked.at(-1)?.[1] ?? 0, text.length)];
}
