import { diffLines } from "../../www/diff/diff";
import { expect, test } from "./support/playground";

const side = (lines: string[], constants: number[] = []) => ({ lines, constants });
const kinds = (before: string[], after: string[]) =>
  diffLines(side(before), side(after)).map(({ kind }) => kind);

test("new numbers are no change, but swapped operands are", () => {
  const before = ["%0 = exp(%x);", "%1 = log(%x);", "subtract(%0, %1)"];
  const start = ["%0 = abs(%y);", "%1 = exp(%x);", "%2 = log(%x);"];
  expect(kinds(before, [...start, "subtract(%1, %2)"])).toEqual(["added", "same", "same", "same"]);
  expect(kinds(before, [...start, "subtract(%2, %1)"])).toEqual([
    "added",
    "same",
    "same",
    "removed",
    "added",
  ]);
});

test("a call changes when another is put before it or taken away, and its users do not", () => {
  const short = ["%0 = exp(%x);", "%1 = abs(%0);", "log(%1)"];
  const long = ["%0 = exp(%x);", "%1 = negative(%0);", "%2 = abs(%1);", "log(%2)"];
  expect(kinds(short, long)).toEqual(["same", "added", "removed", "added", "same"]);
  expect(kinds(long, short)).toEqual(["same", "removed", "removed", "added", "same"]);
  expect(diffLines(side(short), side(long))[3]).toMatchObject({
    edits: [[9, 11]],
    note: "Reads another value than before.",
  });
});

test("a call whose operand was rewritten in place does not change", () => {
  expect(kinds(["%0 = exp(%x);", "abs(%0)"], ["%0 = fast_exp(%x);", "abs(%0)"])).toEqual([
    "removed",
    "added",
    "same",
  ]);
});

test("a value that only moved does not pass for one that was removed", () => {
  const before = ["%0 = exp(%x);", "%1 = log(%y);", "%2 = abs(%1);", "%3 = copy(%0);", "add(%2, %3)"];
  const after = ["%0 = log(%y);", "%1 = abs(%0);", "%2 = exp(%x);", "add(%1, %2)"];
  expect(diffLines(side(before), side(after)).at(-1)).toMatchObject({ kind: "added", edits: [[8, 10]] });
});

test("a constant goes by its data, not by its number", () => {
  const call = (index: number) => [`add(%x, meta[relay.Constant][${index}])`];
  expect(diffLines(side(call(1), [5, 7]), side(call(0), [7]))).toMatchObject([{ kind: "same" }]);
  expect(diffLines(side(call(0), [5]), side(call(0), [7]))).toMatchObject([
    { kind: "removed", edits: [[8, 31]] },
    { kind: "added", edits: [[8, 31]] },
  ]);
});

test("shows a convolution whose weights changed", async ({ playground, page }) => {
  await playground.choose("Examples", "Fold a batch norm away");
  await page.getByRole("combobox", { name: "Compared with" }).selectOption("Source");
  const convolution = page.getByRole("insertion").filter({ hasText: "nn.conv2d" });
  await expect(convolution.locator("mark")).toHaveText([/^meta\[relay\.Constant\]/]);
  await expect(convolution.locator(".line-note")).toHaveAttribute("data-note", /other numbers/);
});
