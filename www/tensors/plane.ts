/** A tensor seen as a stack of matrices. */
import { elementCount } from "./elements";

export interface Planes {
  count: number;
  rows: number;
  columns: number;
  /** The sizes of the axes that choose a plane. */
  outer: number[];
}

/** The last two axes make a plane. Trailing axes of size 1, as a global pool leaves, are passed over. */
export function planesOf(shape: number[]): Planes {
  const rank = Math.max(1, shape.findLastIndex((size) => size !== 1) + 1);
  const outer = shape.slice(0, Math.max(0, rank - 2));
  return { count: elementCount(outer), rows: shape[rank - 2] ?? 1, columns: shape[rank - 1] ?? 1, outer };
}
