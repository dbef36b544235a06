/** Tensors from numbers that the user typed or a picture gave. */
import { formatType, plural } from "../ui/format";
import type { Slot, Tensor } from "../worker/types";
import { ARRAYS, elementAt, elementCount, isFloat } from "./elements";

export function fits(tensor: Tensor, { dtype, shape }: Slot): boolean {
  const sizesMatch = shape.every((size, axis) => size === null || size === tensor.shape[axis]);
  return tensor.dtype === dtype && tensor.shape.length === shape.length && sizesMatch;
}

/** The bits of the nearest float16, with ties to even. */
function numberToHalf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))));
  if (exponent > 15) return sign | 0x7c00;
  const steps = Math.abs(value) / 2 ** (exponent - 10);
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  return sign | (((exponent + 14) << 10) + rounded);
}

/** Integers out of range wrap, as typed arrays do. */
export function buildTensor(
  dtype: string,
  shape: number[],
  element: (index: number) => number | bigint,
): Tensor {
  const data = new ARRAYS[dtype as keyof typeof ARRAYS](elementCount(shape));
  for (let index = 0; index < data.length; index++) {
    const value = element(index);
    if (data instanceof BigInt64Array || data instanceof BigUint64Array) data[index] = BigInt(value);
    else data[index] = dtype === "float16" ? numberToHalf(Number(value)) : Number(value);
  }
  return { dtype, shape, data };
}

const WORDS = new Map([
  ["true", 1],
  ["false", 0],
  ["nan", Number.NaN],
  ["inf", Number.POSITIVE_INFINITY],
  ["infinity", Number.POSITIVE_INFINITY],
  ["-inf", Number.NEGATIVE_INFINITY],
  ["-infinity", Number.NEGATIVE_INFINITY],
]);

/** One value fills a tensor of at most this many elements. */
const MOST_FILLED = 1 << 24;

function parseElement(word: string, dtype: string): number | bigint {
  const value = WORDS.get(word.toLowerCase()) ?? Number(word);
  if (Number.isNaN(value) && word.toLowerCase() !== "nan") throw new Error(`${word} is not a number`);
  if (isFloat(dtype)) return value;
  if (!Number.isInteger(value)) throw new Error(`${word} is not an integer`);
  const exact = BigInt(/^-?\d+$/.test(word) ? word : value);
  const wrap = dtype.startsWith("int") ? BigInt.asIntN : BigInt.asUintN;
  if (wrap(Number(dtype.replace(/\D/g, "") || 1), exact) !== exact)
    throw new Error(`${word} does not fit ${dtype}`);
  return exact;
}

/** Reads numbers in row-major order, in brackets or not. One number fills the tensor; a `?` takes what is left. */
export function parseValues(text: string, slot: Slot): Tensor {
  const values = (text.match(/[^\s,;[\]()]+/g) ?? []).map((word) => parseElement(word, slot.dtype));
  const known = elementCount(slot.shape.map((size) => size ?? 1));
  const open = slot.shape.indexOf(null);
  const shape = slot.shape.map(
    (size, axis) => size ?? (axis === open ? Math.ceil(values.length / known) : 1),
  );
  const count = elementCount(shape);
  if (values.length !== count && (values.length !== 1 || count > MOST_FILLED)) {
    throw new Error(`${formatType(slot)} needs ${plural(count, "value")}, not ${values.length}`);
  }
  return buildTensor(slot.dtype, shape, (index) => values[index % values.length] ?? 0);
}

/** The shortest decimals that read back as the same elements. */
export function spellValues(tensor: Tensor): string[] {
  return Array.from({ length: tensor.data.length }, (_, index) => {
    const value = elementAt(tensor, index);
    if (tensor.dtype !== "float32") return String(value);
    const candidates = [6, 7, 8, 9].map((digits) => Number(Number(value).toPrecision(digits)));
    return String(candidates.find((candidate) => Math.fround(candidate) === value) ?? value);
  });
}
