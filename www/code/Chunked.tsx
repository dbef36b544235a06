import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const CHUNK_ROWS = 60;

/** Up to this many characters are all in the document, so the browser's Find and Select All see the whole text. */
const CHARACTERS_KEPT = 1_000_000;

interface Props {
  count: number;
  /** A row that must be drawn in full even when it is out of sight, so that it can be scrolled to. */
  pinned?: number | undefined;
  row(index: number): ComponentChildren;
  plainRow(index: number): string;
}

/** Draws rows in full only near the viewport; the others are one text node per chunk. */
export function Chunked(props: Props) {
  const chunks = Math.ceil(props.count / CHUNK_ROWS);
  let characters = 0;
  for (let index = 0; index < props.count; index++) characters += props.plainRow(index).length;
  return (
    <>
      {Array.from({ length: chunks }, (_, index) => (
        <Chunk key={index} {...props} first={index * CHUNK_ROWS} keepsText={characters <= CHARACTERS_KEPT} />
      ))}
    </>
  );
}

function Chunk({
  first,
  count,
  pinned,
  row,
  plainRow,
  keepsText,
}: Props & { first: number; keepsText: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const [near, setNear] = useState(first === 0);
  useEffect(() => {
    if (!element.current) return;
    const observer = new IntersectionObserver((entries) => setNear(entries.at(-1)?.isIntersecting ?? false), {
      root: element.current.closest(".code"),
      rootMargin: "400px",
    });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);

  const rows = Array.from({ length: Math.min(CHUNK_ROWS, count - first) }, (_, offset) => first + offset);
  if (near || (pinned !== undefined && rows.includes(pinned)))
    return <div ref={element}>{rows.map(row)}</div>;
  return (
    <div ref={element} class="code-plain" style={{ minHeight: `${rows.length}lh` }}>
      {keepsText && `${rows.map(plainRow).join("\n")}\n`}
    </div>
  );
}
