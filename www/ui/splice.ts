/** The difference between two texts as one replacement, which is small after typing however long they are. */

export interface Splice {
  from: number;
  to: number;
  insert: string;
}

/** How much of `most` characters is equal. Long runs are compared whole, which is far quicker than by character. */
function equalLength(most: number, isEqual: (start: number, end: number) => boolean): number {
  let length = 0;
  for (const run of [65_536, 256, 1]) {
    while (length + run <= most && isEqual(length, length + run)) length += run;
  }
  return length;
}

export function spliceBetween(old: string, text: string): Splice {
  const shorter = Math.min(old.length, text.length);
  const from = equalLength(shorter, (start, end) => old.slice(start, end) === text.slice(start, end));
  const tail = (of: string, start: number, end: number) => of.slice(of.length - end, of.length - start);
  const kept = equalLength(shorter - from, (start, end) => tail(old, start, end) === tail(text, start, end));
  // A slice would keep the whole text alive.
  return { from, to: old.length - kept, insert: structuredClone(text.slice(from, text.length - kept)) };
}

export const applySplice = (old: string, { from, to, insert }: Splice) =>
  old.slice(0, from) + insert + old.slice(to);
