import type { ComponentChild } from "preact";
import { truncate } from "../ui/format";
import { tokenize } from "./tokens";

export type Range = [from: number, to: number];

/** A wide tuple can be megabytes long, which would take the browser seconds to lay out. */
const COLOURED_CHARACTERS = 4000;
const SHOWN_CHARACTERS = 40_000;

/** `marked` ranges, in order, stand out from the rest. */
export function Highlighted({ line, marked = [] }: { line: string; marked?: Range[] | undefined }) {
  const text = `${truncate(line, SHOWN_CHARACTERS)}\n`;
  const tokens = [...tokenize(text.slice(0, COLOURED_CHARACTERS))];
  function colour(start: number, end: number) {
    const parts: ComponentChild[] = [];
    let done = start;
    for (const token of tokens) {
      const [from, to] = [Math.max(start, token.from), Math.min(end, token.to)];
      if (from >= to) continue;
      if (from > done) parts.push(text.slice(done, from));
      parts.push(<span class={`tok-${token.kind}`}>{text.slice(from, to)}</span>);
      done = to;
    }
    return [...parts, text.slice(done, end)];
  }
  const before = marked.flatMap(([from, to], index) => [
    ...colour(marked[index - 1]?.[1] ?? 0, from),
    <mark key={from}>{text.slice(from, to)}</mark>,
  ]);
  return <>{[...before, ...colour(marked.at(-1)?.[1] ?? 0, text.length)]}</>;
}
