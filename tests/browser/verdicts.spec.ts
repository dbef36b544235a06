/** The tools say only what they have checked. */
import { expect, test } from "./support/playground";
import { SCALED, WITH_STAND_IN } from "./support/programs";

const FAILING = `MergeComposite(patterns=[("a", "is_op(")])`;

test("no tool is green when a pass failed", async ({ playground, page }) => {
  await playground.load(SCALED, ["FoldConstant", FAILING]);
  await playground.tab("Verify");
  await playground.button("Verify passes").click();
  for (const tool of ["Verify", "Overflow"]) {
    await playground.tab(tool);
    await expect(playground.results.getByRole("alert")).toContainText("MergeComposite failed");
    await expect(playground.results.locator(".callout.good")).toHaveCount(0);
  }
  await playground.tab("Compare");
  await page.getByRole("textbox", { name: "Second program" }).fill(SCALED);
  await playground.button("Compare programs").click();
  await expect(playground.results.getByRole("alert")).toContainText("MergeComposite failed");
  await expect(playground.results).not.toContainText("identical");
});

test("a verdict is withdrawn when either side is edited", async ({ playground, page }) => {
  await playground.load(SCALED);
  await playground.tab("Compare");
  const second = page.getByRole("textbox", { name: "Second program" });
  await second.fill(SCALED);
  await playground.button("Compare programs").click();
  await expect(playground.results.locator(".good")).toHaveText("identical");
  await second.fill(SCALED.replace("2f", "4f"));
  await expect(playground.results).toContainText("Out of date");
  await expect(playground.results).not.toContainText("identical");

  await second.fill(SCALED);
  await playground.addPass("FoldConstant");
  await expect(playground.results).toContainText("Out of date");
  await expect(playground.results.locator(".good")).toHaveCount(0);
});

test("what cannot be told is neither green nor red", async ({ playground, page }) => {
  await playground.load(WITH_STAND_IN);
  await playground.tab("Compare");
  await page.getByRole("textbox", { name: "Second program" }).fill(WITH_STAND_IN.replace("[0]", "[1]"));
  await playground.button("Compare programs").click();
  await expect(playground.results.getByRole("table", { name: "Verdicts" })).toContainText("cannot tell");
  await expect(playground.results.locator(".badge.good, .badge.error")).toHaveCount(0);
});

test("a warning is in sight whatever is selected or switched off", async ({ playground, page }) => {
  const casts = 'def @main(%x: Tensor[(4), int8]) { cast(cast(%x, dtype="uint8"), dtype="int32") }';
  await playground.load(casts, ["SimplifyExpr"]);
  await playground.button("Remarks").click();
  await expect(playground.ir.locator(".line-note")).toHaveClass([/warning/]);
  await playground.addPass("InferType");
  await playground.tab("Graph");
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText(
    /SimplifyExpr: .*can change values/,
  );
  await expect(playground.stages.nth(1).getByRole("img", { name: "1 warning" })).toBeVisible();
});

test("Reduce takes an error as it is copied from the page", async ({ playground, page }) => {
  await playground.load(SCALED.replace("nn.relu", "nn.reluu"));
  const copied = await page
    .getByRole("list", { name: "Diagnostics" })
    .getByRole("listitem")
    .filter({ hasText: "nn.reluu" })
    .innerText();
  await playground.tab("Reduce");
  await page.getByRole("combobox", { name: "Symptom" }).selectOption("error");
  await page.getByRole("textbox", { name: "Text to keep" }).fill(copied);
  await playground.button("Reduce").click();
  await expect(playground.results).toContainText(/Reduced to.*nn\.reluu/s);
});
