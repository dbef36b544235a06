/** Tensors from numbers that the user typed, or pasted from NumPy, PyTorch or Relay, and back. */
import { formatType, plural } from "../ui/format";
import type { Slot, Tensor } from "../worker/types";
import { buildTensor } from "./build";
import { elementAt, elementCount, isFloat } from "./elements";

type Wanted = Pick<Slot, "dtype" | "shape">;

const WORDS = new Map([
  ["true", 1],
  ["false", 0],
  ["nan", Number.NaN],
  ["-nan", Number.NaN],
  ["inf", Number.POSITIVE_INFINITY],
  ["infinity", Number.POSITIVE_INFINITY],
  ["-inf", Number.NEGATIVE_INFINITY],
  ["-infinity", Number.NEGATIVE_INFINITY],
]);

/** One value fills a tensor of at most this many elements. */
const MOST_FILLED = 1 << 24;

/** What Python prints around the numbers. Any other call, such as `zeros(4)`, does not list its elements. */
const WRAPPERS = [
  /<tvm\.nd\.NDArray [^>]*>|^\s*Parameter containing:/g,
  /\b(?:\w+\.)*(?:tensor|Tensor|array|asarray|const|(?:u?int|float)\d+)\(/g,
  /\b(?:dtype|device|requires_grad|grad_fn)\s*=\s*[^,)]+|\b(?:shape|size)\s*=\s*\([^)]*\)/g,
];

/** As in Relay's `1f`, `0.5f16` and `7i64`. */
const SUFFIX = /(?<=^[-+]?[\d.]+(?:e[-+]?\d+)?)(?:f(?:16|32|64)?|[iu](?:8|16|32|64))$|(?<=^(?:true|false))_$/;

function parseElement(written: string, dtype: string): number | bigint {
  const word = written
    .toLowerCase()
    .replace("−", "-")
    .replace(/\b(?:np|numpy|torch|math)\.(?=nan|inf|true|false)/, "")
    .replace(SUFFIX, "");
  if (word === "..." || word === "…") throw new Error(`${word} stands for values that were not printed`);
  const value = WORDS.get(word) ?? Number(word);
  if (Number.isNaN(value) && !WORDS.has(word)) throw new Error(`${written} is not a number`);
  if (isFloat(dtype)) return value;
  if (!Number.isInteger(value)) throw new Error(`${written} is not an integer`);
  const exact = BigInt(/^[-+]?\d+$/.test(word) ? word : value);
  const wrap = dtype.startsWith("int") ? BigInt.asIntN : BigInt.asUintN;
  if (wrap(Number(dtype.replace(/\D/g, "") || 1), exact) !== exact)
    throw new Error(`${written} does not fit ${dtype}`);
  return exact;
}

const wordsOf = (text: string) => text.match(/[^\s,;[\]()]+/g) ?? [];

/** A transposed matrix has the right number of values, so only its rows show that it is wrong. */
function checkRows(text: string, shape: number[], wanted: Wanted) {
  const sizes = shape.filter((size) => size !== 1);
  const rows = (text.match(/\[[^[\]]*\]/g) ?? []).map((row) => wordsOf(row).length);
  const other = rows.find((length) => length !== sizes.at(-1) && length !== shape.at(-1));
  if (sizes.length > 1 && rows.length > 1 && other !== undefined)
    throw new Error(`${formatType(wanted)} has rows of ${sizes.at(-1)}, not ${other}`);
}

/** Reads numbers in row-major order, in brackets or not. One number fills the tensor; a `?` takes what is left. */
export function parseValues(typed: string, wanted: Wanted): Tensor {
  const text = WRAPPERS.reduce((text, wrapper) => text.replace(wrapper, " "), typed);
  const values = wordsOf(text).map((word) => parseElement(word, wanted.dtype));
  const known = elementCount(wanted.shape.map((size) => size ?? 1));
  const open = wanted.shape.indexOf(null);
  const rest = Math.max(1, Math.ceil(values.length / (known || 1)));
  const shape = wanted.shape.map((size, axis) => size ?? (axis === open ? rest : 1));
  const count = elementCount(shape);
  if (values.length !== count && (values.length !== 1 || count > MOST_FILLED))
    throw new Error(`${formatType(wanted)} needs ${plural(count, "value")}, not ${values.length}`);
  checkRows(text, shape, wanted);
  return buildTensor(wanted.dtype, shape, (index) => values[index % values.length] ?? 0);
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

/** Reads `1, 3, 224, 224`, `(1, 3)` or `1x3`. */
export function parseSizes(text: string): number[] {
  return wordsOf(text.replace(/(?<=\d)\s*[x×]/g, " ")).map((word) => {
    if (!/^\d{1,10}$/.test(word)) throw new Error(`${word} is not a size`);
    return Number(word);
  });
}
