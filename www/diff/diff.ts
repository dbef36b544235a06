/** A line diff of two printed stages. It sees through renumbering, but not past other data or operands. */
import { diffArrays } from "diff";
import type { Range } from "../code/Highlighted";

export interface DiffSide {
  lines: string[];
  /** A fingerprint of the data of each `meta[relay.Constant][n]`. */
  constants: number[];
}

export interface DiffRow {
  kind: "same" | "removed" | "added";
  /** Line indexes; a removed line has only `before`, an added one only `after`. */
  before?: number;
  after?: number;
  /** For a line that was edited rather than replaced, the parts that differ. */
  edits?: Range[];
  /** What changed, where the text alone does not show it. */
  note?: string;
}

type Pair = [before: number, after: number];
type Sides = [before: DiffSide, after: DiffSide];

const TIME_LIMIT_MS = 500;
const TEMPORARY = /%\d+\b/g;
const CONSTANT = /(?<=meta\[relay\.Constant\]\[)\d+/g;
const WORD = /%\d+\b|meta\[relay\.Constant\]\[\d+\]|[\w.]+|\s+|./g;
/** Lines longer than this, and hunks with more candidate pairs, get no word-level marks. */
const REFINED_LENGTH = 1000;
const REFINED_PAIRS = 400;

/** The last line of a block has no `%N =` and no `;`, which is no change to its call. */
const callOf = (line = "") => line.trim().replace(/^%\d+ = |;$/g, "");
const withoutNumbers = (text: string) => text.replace(TEMPORARY, "%").replace(CONSTANT, "");
const withData = (text: string, { constants }: DiffSide) =>
  text.replace(TEMPORARY, "%").replace(CONSTANT, (index) => String(constants[Number(index)]));
const operandsOf = (line = "") => callOf(line).match(TEMPORARY) ?? [];

export function diffLines(before: DiffSide, after: DiffSide): DiffRow[] {
  const keys = ({ lines }: DiffSide) => lines.map((line) => withoutNumbers(callOf(line)));
  const alike = commonPairs(keys(before), keys(after));
  const rewiredOperands = rewiring(alike, [before, after]);
  const rows: DiffRow[] = [];
  let [nextBefore, nextAfter] = [0, 0];
  for (const [b, a] of [...alike, [before.lines.length, after.lines.length] as Pair]) {
    const removed = range(nextBefore, b).map((line): DiffRow => ({ kind: "removed", before: line }));
    const added = range(nextAfter, a).map((line): DiffRow => ({ kind: "added", after: line }));
    markEdits(removed, added, [before, after]);
    for (const row of removed.concat(added)) rows.push(row);
    if (b < before.lines.length) rows.push(...alikeRows([b, a], [before, after], rewiredOperands([b, a])));
    [nextBefore, nextAfter] = [b + 1, a + 1];
  }
  return rows;
}

/** The row at which each run of changed rows starts. */
export const changeStarts = (rows: DiffRow[]) =>
  rows.flatMap(({ kind }, index) =>
    kind !== "same" && (rows[index - 1]?.kind ?? "same") === "same" ? [index] : [],
  );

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

function definitions({ lines }: DiffSide): Map<string | undefined, number> {
  return new Map(lines.map((line, index) => [/^\s*(%\d+) = /.exec(line)?.[1], index]));
}

/** Lines that were removed in one place and added in another, where their text leaves no doubt. */
function movedLines(alike: Pair[], sides: Sides): Pair[] {
  const [removed, added] = sides.map((side, which) => {
    const paired = new Set(alike.map((pair) => pair[which]));
    const byText = new Map<string, number | undefined>();
    for (const [index, line] of side.lines.entries()) {
      if (paired.has(index)) continue;
      const text = withData(callOf(line), side);
      byText.set(text, byText.has(text) ? undefined : index);
    }
    return byText;
  });
  return [...(removed ?? [])].flatMap(([text, b]): Pair[] => {
    const a = added?.get(text);
    return b === undefined || a === undefined ? [] : [[b, a]];
  });
}

/**
 * Gives a function that tells which `%N` of two alike lines are different values. Two values are the same if
 * their lines are alike or moved. A removed and an added line are the same value once a call has read one in place of the
 * other: the diff shows that change where the value is computed, and not again at each use.
 */
function rewiring(alike: Pair[], [before, after]: Sides): (pair: Pair) => boolean[] {
  const [oldLines, newLines] = [definitions(before), definitions(after)];
  const successors = new Map([...alike, ...movedLines(alike, [before, after])]);
  const taken = new Set(successors.values());
  return ([b, a]) => {
    const newOperands = operandsOf(after.lines[a]);
    return operandsOf(before.lines[b]).map((name, index) => {
      const [oldLine = -1, newLine = -1] = [oldLines.get(name), newLines.get(newOperands[index])];
      if (!successors.has(oldLine) && !taken.has(newLine)) {
        successors.set(oldLine, newLine);
        taken.add(newLine);
      }
      return successors.get(oldLine) !== newLine;
    });
  };
}

/** Two lines that read alike but for their numbers: one row if they mean the same, and otherwise two. */
function alikeRows([b, a]: Pair, [before, after]: Sides, rewired: boolean[]): DiffRow[] {
  const [oldLine = "", newLine = ""] = [before.lines[b], after.lines[a]];
  const dataOf = (line: string, { constants }: DiffSide) =>
    (line.match(CONSTANT) ?? []).map((index) => constants[Number(index)]);
  const newData = dataOf(newLine, after);
  const refilled = dataOf(oldLine, before).map((data, index) => data !== newData[index]);
  const notes = [
    ...(rewired.includes(true) ? ["Reads another value than before."] : []),
    ...(refilled.includes(true) ? ["The marked constants hold other numbers than before."] : []),
  ];
  if (notes.length === 0) return [{ kind: "same", before: b, after: a }];

  function edits(line: string): Range[] {
    const marked = (pattern: RegExp, differs: boolean[]) =>
      [...line.matchAll(pattern)]
        .filter((_, index) => differs[index])
        .map(({ index, 0: word }): Range => [index, index + word.length]);
    const ranges = [
      ...marked(/%\d+\b(?! = )/g, rewired),
      ...marked(/meta\[relay\.Constant\]\[\d+\]/g, refilled),
    ];
    return ranges.sort(([first], [second]) => first - second);
  }
  return [
    { kind: "removed", before: b, edits: edits(oldLine) },
    { kind: "added", after: a, edits: edits(newLine), note: notes.join(" ") },
  ];
}

/** Pairs each removed line with the next added one that calls the same thing, and marks the words that differ. */
function markEdits(removed: DiffRow[], added: DiffRow[], [before, after]: Sides) {
  if (removed.length * added.length > REFINED_PAIRS) return;
  const callee = (line?: string) =>
    withoutNumbers(callOf(line))
      .split("(", 1)[0]
      ?.replace(/^\w+\./, "");
  let candidates = added;
  for (const row of removed) {
    const oldLine = before.lines[row.before ?? 0] ?? "";
    const index = candidates.findIndex((other) => callee(after.lines[other.after ?? 0]) === callee(oldLine));
    const partner = candidates[index];
    const newLine = after.lines[partner?.after ?? 0] ?? "";
    if (!partner || oldLine.length + newLine.length > 2 * REFINED_LENGTH) continue;
    candidates = candidates.slice(index + 1);
    const [oldWords, newWords] = [oldLine.match(WORD) ?? [], newLine.match(WORD) ?? []];
    const common = commonPairs(
      oldWords.map((word) => withData(word.trim(), before)),
      newWords.map((word) => withData(word.trim(), after)),
    );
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
