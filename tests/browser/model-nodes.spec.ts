/** The views and tools on a model file, whose nodes have names. */
import { exampleFile, expect, test } from "./support/playground";

const MODEL = exampleFile("small.tflite");

test.beforeEach(async ({ playground }) => {
  await playground.choose("Presets", "No passes");
  await playground.drop(MODEL);
  await expect(playground.ir).toContainText("qnn.dense");
});

test("Graph, the provenance strip and remarks name the model's node", async ({ playground, page }) => {
  await playground.addPass("FuseOps");
  await expect(playground.details.getByRole("button", { name: /^(conv|depthwise)$/ }).first()).toBeVisible();
  await playground.tab("Graph");
  await page.getByRole("searchbox", { name: "Find a node" }).fill("depthwise");
  await page.keyboard.press("Enter");
  await expect(playground.ir.locator(".node.lit").first()).toContainText("depthwise");
  await expect(page.getByRole("region", { name: "Provenance" })).toContainText("depthwise");
});

test("Compare takes a model as the second program", async ({ playground }) => {
  await playground.tab("Compare");
  await playground.upload(playground.button("A program file…"), MODEL);
  await expect(playground.results).toContainText("small.tflite identical");
});

test("a comparison names the model's nodes, not lines", async ({ playground, page }) => {
  const withoutWeights = await playground.ir.innerText();
  await playground.tab("Compare");
  await page.getByRole("textbox", { name: "Second program" }).fill(withoutWeights);
  await playground.button("Compare programs").click();
  await expect(playground.results).toContainText(/first part at qnn\.conv2d conv/);
  await playground.results.getByRole("button", { name: "depthwise" }).first().click();
  await expect(playground.ir.locator(".lit")).toContainText(["qnn.conv2d"]);
});

test("Reduce ends in Relay text that can be edited", async ({ playground, page }) => {
  await playground.addPass("qnn.CanonicalizeOps");
  await playground.tab("Reduce");
  await page.getByRole("combobox", { name: "Symptom" }).selectOption("remark");
  await page.getByRole("textbox", { name: "Text to keep" }).fill("qnn.dense");
  await playground.button("Reduce").click();
  await expect(playground.results).toContainText("Reduced to 1 call");
  await playground.button("Open as a new draft").click();
  await expect(playground.source).toContainText(/def @main.*qnn\.dense/s);
  await expect(playground.source).toBeEditable();
});
