/** The difference between two values, as JSON that is small when the edit was. */
import { ARRAYS } from "../../tensors/elements";
import { applySplice, type Splice, spliceBetween } from "../../ui/splice";
import type { Tensor } from "../../worker/types";

export type Patch =
  | "same"
  | { text: Splice }
  | { fields: [string, Patch][] }
  /** The bytes repeat to fill `length` elements: one typed value can fill a large tensor. */
  | { array: string; length: number; bytes: number[] }
  | { value?: unknown };

/** localStorage holds about five million characters. */
const MOST_CHARACTERS = 1_000_000;
const MOST_BYTES = 100_000;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;
const fieldOf = (value: unknown, key: string) =>
  isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
const textOf = (value: unknown) => (typeof value === "string" ? value : "");

function arrayPatch(array: Tensor["data"]): Patch | undefined {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  const size = array.BYTES_PER_ELEMENT;
  const period = bytes.every((byte, index) => byte === bytes[index % size]) ? size : bytes.length;
  if (period > MOST_BYTES) return undefined;
  return { array: array.constructor.name, length: array.length, bytes: [...bytes.subarray(0, period)] };
}

/** `undefined` if the difference is too large. */
export function patchBetween(old: unknown, now: unknown): Patch | undefined {
  if (old === now) return "same";
  if (typeof now === "string") {
    const text = spliceBetween(textOf(old), now);
    return text.insert.length <= MOST_CHARACTERS ? { text } : undefined;
  }
  if (ArrayBuffer.isView(now)) return arrayPatch(now as Tensor["data"]);
  if (!isRecord(now)) return { value: now };
  const fields: [string, Patch][] = [];
  for (const [key, value] of Object.entries(now)) {
    const patch = patchBetween(fieldOf(old, key), value);
    if (!patch) return undefined;
    fields.push([key, patch]);
  }
  return { fields };
}

export function applyPatch(old: unknown, patch: Patch): unknown {
  if (patch === "same") return old;
  if ("text" in patch) return applySplice(textOf(old), patch.text);
  if ("fields" in patch)
    return Object.fromEntries(
      patch.fields.map(([key, field]) => [key, applyPatch(fieldOf(old, key), field)]),
    );
  if (!("array" in patch)) return patch.value;
  const array = new (Object.values(ARRAYS).find(({ name }) => name === patch.array) ?? Uint8Array)(
    patch.length,
  );
  const bytes = new Uint8Array(array.buffer);
  for (let index = 0; index < bytes.length; index++)
    bytes[index] = patch.bytes[index % patch.bytes.length] ?? 0;
  return array;
}
