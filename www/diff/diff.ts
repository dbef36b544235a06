/** A line diff of two printed stages that sees through renumbering. */
import { diffArrays } from "diff";
import type { Range } from "../code/Highlighted";

export interface DiffRow {
  kind: "same" | "removed" | "added";
  /** Line indexes; a removed line has only `before`, an added one only `after`. */
  before?: number;
  after?: number;
  /** For a line that was edited rather than replaced, the parts that differ. */
  edits?: Range[];
}

type Pair = [before: number, after: number];

const TIME_LIMIT_MS = 500;
const NUMBERED = /%\d+\b|(?<=meta\[relay\.Constant\]\[)\d+/g;
const WORD = /%\d+\b|meta\[relay\.Constant\]\[\d+\]|[\w.]+|\s+|./g;
/** Lines longer than this, and hunks with more candidate pairs, get no word-level marks. */
const REFINED_LENGTH = 1000;
const REFINED_PAIRS = 400;

const mask = (text: string) => text.replace(NUMBERED, "#");
/** The last line of a block has no `%N =` and no `;`, which is no change to its call. */
const lineKey = (line: string) => mask(line.trim().replace(/^%\d+ = |;$/g, ""));
const definedName = (line = "") => /^\s*(%\d+) = /.exec(line)?.[1];
const usedNames = (line = "") => line.replace(/^\s*%\d+ = /, "").match(/%\d+\b/g) ?? [];

export function diffLines(before: string[], after: string[]): DiffRow[] {
  const pairs = dropRewired(commonPairs(before.map(lineKey), after.map(lineKey)), before, after);
  const rows: DiffRow[] = [];
  let [nextBefore, nextAfter] = [0, 0];
  for (const [b, a] of [...pairs, [before.length, after.length] as Pair]) {
    const removed = range(nextBefore, b).map((line): DiffRow => ({ kind: "removed", before: line }));
    const added = range(nextAfter, a).map((line): DiffRow => ({ kind: "added", after: line }));
    markEdits(removed, added, before, after);
    for (const row of removed.concat(added)) rows.push(row);
    if (b < before.length) rows.push({ kind: "same", before: b, after: a });
    [nextBefore, nextAfter] = [b + 1, a + 1];
  }
  return rows;
}

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

function commonPairs(before: string[], after: string[]): Pair[] {
  const pairs: Pair[] = [];
  let [b, a] = [0, 0];
  for (const { added, removed, count } of diffArrays(before, after, { timeout: TIME_LIMIT_MS }) ?? []) {
    if (!added && !removed) for (const offset of range(0, count)) pairs.push([b + offset, a + offset]);
    if (!added) b += count;
    if (!removed) a += count;
  }
  return pairs;
}

/** Masking the numbers must not hide a call that now reads another of the values that both stages have. */
function dropRewired(pairs: Pair[], before: string[], after: string[]): Pair[] {
  const renamed = new Map<string, string>();
  const kept = new Set<string>();
  return pairs.filter(([b, a]) => {
    const [oldName, newName] = [definedName(before[b]), definedName(after[a])];
    if (oldName && newName) {
      renamed.set(oldName, newName);
      kept.add(newName);
    }
    const newUses = usedNames(after[a]);
    return usedNames(before[b]).every((name, index) => {
      const use = newUses[index] ?? "";
      return !renamed.has(name) || !kept.has(use) || renamed.get(name) === use;
    });
  });
}

/** Pairs each removed line with the next added one that calls the same thing, and marks the words that differ. */
function markEdits(removed: DiffRow[], added: DiffRow[], before: string[], after: string[]) {
  if (removed.length * added.length > REFINED_PAIRS) return;
  const callee = (line: string) =>
    lineKey(line)
      .split("(", 1)[0]
      ?.replace(/^\w+\./, "");
  let candidates = added;
  for (const row of removed) {
    const oldLine = before[row.before ?? 0] ?? "";
    const index = candidates.findIndex((other) => callee(after[other.after ?? 0] ?? "") === callee(oldLine));
    const partner = candidates[index];
    const newLine = after[partner?.after ?? 0] ?? "";
    if (!partner || oldLine.length + newLine.length > 2 * REFINED_LENGTH) continue;
    candidates = candidates.slice(index + 1);
    const [oldWords, newWords] = [oldLine.match(WORD) ?? [], newLine.match(WORD) ?? []];
    const common = commonPairs(oldWords.map(mask), newWords.map(mask));
    row.edits = rangesOutside(oldWords, new Set(common.map(([word]) => word)));
    partner.edits = rangesOutside(newWords, new Set(common.map(([, word]) => word)));
  }
}

function rangesOutside(words: string[], common: Set<number>): Range[] {
  const ranges: Range[] = [];
  let offset = 0;
  for (const [index, { length }] of words.entries()) {
    const last = ranges.at(-1);
    if (!common.has(index) && last?.[1] === offset) last[1] += length;
    else if (!common.has(index)) ranges.push([offset, offset + length]);
    offset += length;
  }
  return ranges;
}
