import { largeModel } from "./support/model";
import { expect, file, test } from "./support/playground";
import { chain, SCALED } from "./support/programs";

test("opens on a working example, with each agreed name used once", async ({ playground, page }) => {
  await expect(playground.ir).toContainText("qnn.conv2d");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(playground.results).toContainText("Tensor[(1, 8, 8, 8), int8]");
  await expect(page.getByRole("button", { name: "Share" })).toHaveCount(1);
  await expect(page.getByLabel("Relay source")).toHaveCount(1);
});

test("highlights, and recompiles as one types", async ({ playground, page }) => {
  await playground.load(SCALED);
  await expect(playground.source.locator(".tok-operator")).toHaveText(["add", "multiply", "nn.relu"]);
  await playground.source.getByText("2f").dblclick();
  await page.keyboard.type("7f");
  await expect(playground.ir).toContainText("7f");
});

test("shows an error in place and keeps the text", async ({ playground, page }) => {
  await playground.load(SCALED.replace("nn.relu", "nn.reluu"));
  const diagnostics = page.getByRole("list", { name: "Diagnostics" });
  await expect(diagnostics).toContainText(/line 4, column 3.*did you mean nn\.relu/);
  await expect(playground.source.locator(".cm-lintRange-error").first()).toContainText("nn.reluu");
  await expect(playground.ir).not.toContainText("def @main");
  await playground.button("Run").click();
  await expect(playground.results).toContainText("error on line 4");
});

test("keeps the last IR while one types through an error", async ({ playground, page }) => {
  await playground.load(SCALED);
  await expect(playground.ir).toContainText("multiply");
  await playground.source.getByText("multiply").click();
  await page.keyboard.type("x");
  await expect(page.getByText("last IR that compiled")).toBeVisible();
  await expect(playground.ir).toContainText("multiply");
});

test("completes operators, attributes and their values", async ({ playground, page }) => {
  await playground.load("def @main(%x: Tensor[(2), int8]) { ");
  for (const [typed, offered] of [
    ["cas", "cast"],
    ["(%x, dt", "dtype"],
    ['"float6', "float64"],
  ] as const) {
    await page.keyboard.type(typed);
    await page
      .getByRole("option")
      .filter({ has: page.getByText(offered, { exact: true }) })
      .first()
      .click();
  }
  await page.keyboard.type('") }');
  await expect(playground.ir).toContainText('cast(%x, dtype="float64")');
});

test("Enter ends a line after a whole word, and completes an unfinished one", async ({
  playground,
  page,
}) => {
  await playground.load("def @main(%x: bool, %x1: bool) {\n");
  const lines = playground.source.locator(".cm-line");
  const typed = [["else"], ["True"], ["None"], ["%x"], ["nn.sof", "nn.softmax"]] as const;
  for (const [index, [word, completed = word]] of typed.entries()) {
    await page.keyboard.type(word);
    await expect(page.getByRole("listbox", { name: "Completions" })).toBeVisible();
    // The list ignores keys for a moment after it opens.
    await page.waitForTimeout(150);
    await page.keyboard.press("Enter");
    await expect(lines.nth(index + 1)).toHaveText(completed);
  }
  await expect(lines).toHaveCount(typed.length + 1);
});

test("completes keywords, types, layouts and dotted names", async ({ playground, page }) => {
  await playground.load("de");
  for (const [typed, offered] of [
    ["f", "def"],
    [" @main(%conv.weight: Ten", "Tensor"],
    ["[(1, 1, 1, 1), int8]) { nn.conv2d(%conv.w", "%conv.weight"],
    [', %conv.weight, data_layout="NH', "NHWC"],
    ['", kernel_layout="HWI', "HWIO"],
  ] as const) {
    await page.keyboard.type(typed);
    await page.getByRole("option", { name: offered, exact: true }).click();
  }
  await page.keyboard.type('") }');
  await expect(playground.ir).toContainText('%conv.weight, data_layout="NHWC", kernel_layout="HWIO"');
});

test("gives the type on hover of an infix expression and of a dotted name", async ({ playground, page }) => {
  await playground.load("def @main(%a: int8, %a.b: float32) {\n  %0 = 1f < %a.b;\n  (%0, %a)\n}");
  await expect(playground.ir).toContainText("less");
  await playground.source.getByText("%0").last().hover();
  await expect(page.locator(".type-hover")).toContainText("less: bool");
  await page.mouse.move(0, 0);
  await playground.source.getByText("%a.b").last().hover();
  await expect(page.locator(".type-hover")).toContainText("%a.b: float32");
});

test("gives the type on hover, of a call and of a name's use", async ({ playground, page }) => {
  await playground.load(SCALED);
  await expect(playground.ir).toContainText("multiply");
  await playground.source.getByText("multiply").hover();
  await expect(page.locator(".type-hover")).toContainText("multiply: Tensor[(4), float32]");
  await playground.source.getByText("%0").last().hover();
  await expect(page.locator(".type-hover")).toContainText("add: float32");
});

test("lists repairs, and offers each program of a paste", async ({ playground, page }) => {
  await playground.choose("Examples", "Pasted from a mail");
  await expect(page.getByRole("list", { name: "Diagnostics" })).toContainText("removed the >");
  await playground.load(`Before:\n${SCALED}\nAfter:\n${SCALED.replace("nn.relu", "tanh")}`);
  await expect(playground.ir).toContainText("nn.relu");
  await page.getByRole("combobox", { name: "Program" }).selectOption("1");
  await expect(playground.ir).toContainText("tanh");
});

test("folds the metadata of a dropped 16 MB model, which can be edited and run", async ({
  playground,
  page,
}) => {
  await playground.drop(file("model.relay", await largeModel(16)));
  await expect(playground.source).toContainText(/#\[metadata\]… 16\.\d MB folded/);
  await expect(playground.ir).toContainText("nn.dense");
  await playground.source.getByText("nn.dense").click();
  await page.keyboard.press("Home");
  await page.keyboard.insertText("%first = tanh(%x); ");
  await expect(playground.source).toContainText("tanh(%x)");
  expect((await playground.source.textContent())?.length).toBeLessThan(1000);
  expect(await playground.run()).not.toHaveLength(0);
});

test("has the whole IR of a long program in the document, as plain code", async ({ playground }) => {
  await playground.drop(file("chain.relay", chain(3000).replaceAll("\n", "\r\n")));
  await expect(playground.ir).toContainText("copy(%3000)");
  const lines = (await playground.ir.innerText()).split("\n").filter((line) => line !== "");
  expect(lines).toHaveLength(3005);
  expect(lines[0]).toBe('#[version = "0.0.5"]');
});
