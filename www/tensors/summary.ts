/** Statistics and a histogram. The worker computes them, since a tensor can have millions of elements. */
import type { Tensor } from "../worker/types";
import { isFloat, numberAt } from "./elements";

export interface Summary {
  /** Of the finite elements; NaN if there are none. */
  min: number;
  max: number;
  mean: number;
  deviation: number;
  /** The index of the first largest element. */
  largestAt: number;
  zeros: number;
  notFinite: number;
  /** Counts in equal bins of `binWidth` from `min`. */
  histogram: number[];
  binWidth: number;
}

const MOST_BINS = 64;

export function summarize(tensor: Tensor): Summary {
  let [min, max] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  let [finite, zeros, largestAt, mean, squares] = [0, 0, 0, 0, 0];
  for (let index = 0; index < tensor.data.length; index++) {
    const value = numberAt(tensor, index);
    if (!Number.isFinite(value)) continue;
    if (value === 0) zeros++;
    if (value > max) largestAt = index;
    min = Math.min(min, value);
    max = Math.max(max, value);
    // Welford's update, which keeps its precision when the mean is far from zero.
    const distance = value - mean;
    mean += distance / ++finite;
    squares += distance * (value - mean);
  }
  if (finite === 0) min = max = mean = Number.NaN;
  const notFinite = tensor.data.length - finite;
  const deviation = Math.sqrt(squares / finite);
  return { min, max, mean, deviation, largestAt, zeros, notFinite, ...histogram(tensor, min, max) };
}

function histogram(tensor: Tensor, min: number, max: number) {
  if (Number.isNaN(min)) return { histogram: [], binWidth: 1 };
  // Integers get bins of a whole width, or some bins would hold more values than their neighbours.
  const isContinuous = isFloat(tensor.dtype) && max > min;
  const span = max / MOST_BINS - min / MOST_BINS;
  const binWidth = isContinuous ? span : Math.floor(span) + 1;
  const bins = isContinuous ? MOST_BINS : Math.floor((max - min) / binWidth) + 1;
  const counts = new Array<number>(bins).fill(0);
  for (let index = 0; index < tensor.data.length; index++) {
    const value = numberAt(tensor, index);
    const bin = Math.min(bins - 1, Math.floor((value - min) / binWidth));
    if (Number.isFinite(value)) counts[bin] = (counts[bin] ?? 0) + 1;
  }
  return { histogram: counts, binWidth };
}
