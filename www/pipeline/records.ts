/** The options that are lists of named things, in each of the spellings that their passes take. */
import type { Target } from "../worker/types";

export type NamedRecord = Record<string, unknown> & { name: string };

export interface RecordShape {
  noun: string;
  /** The member beside `name`. */
  field: string;
  blank: unknown;
  /** What a name alone stands for, unless it is a ready-made target. */
  alone?: unknown;
  spell(value: unknown): string;
  read(text: string): unknown;
}

export const words = (text: string) => text.match(/[^\s,"'[\]]+/g) ?? [];

/** One item needs no list around it. */
const listOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value : value === null || value === undefined ? [] : [value];

export const spellList = (value: unknown) => listOf(value).join(", ");

export const RECORD_LISTS: Record<string, RecordShape> = {
  patterns: {
    noun: "pattern",
    field: "pattern",
    blank: 'is_op("nn.relu")(wildcard())',
    spell: spellList,
    read: String,
  },
  targets: { noun: "target", field: "ops", blank: [], alone: [], spell: spellList, read: words },
};

/** Pairs, and the names of ready-made targets, spelt out as records. `undefined` if a form could not show all. */
export function readRecords(option: string, value: unknown, targets: Target[]): NamedRecord[] | undefined {
  const shape = RECORD_LISTS[option];
  if (!shape) return undefined;
  const spellOut = (entry: unknown): unknown[] => {
    if (Array.isArray(entry) && entry.length === 2) return [{ name: entry[0], [shape.field]: entry[1] }];
    if (typeof entry !== "string") return [entry];
    const readyMade = targets.find(({ name }) => name === entry)?.passes ?? [];
    const records = readyMade.flatMap(({ options }) => listOf(options?.[option]));
    if (records.length > 0) return records;
    return [shape.alone ? { name: entry, [shape.field]: shape.alone } : entry];
  };
  const isRecord = (entry: unknown): entry is NamedRecord => {
    const { name, [shape.field]: member }: Record<string, unknown> = { ...(entry as object) };
    const isText = (item: unknown) => typeof item === "string";
    return isText(name) && listOf(member).every(isText);
  };
  const entries = listOf(value).flatMap(spellOut);
  return entries.every(isRecord) ? entries : undefined;
}
