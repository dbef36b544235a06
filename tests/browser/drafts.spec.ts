/** Nothing that was typed is lost, whatever tabs, reloads and releases come between. */
import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { largeModel } from "./support/model";
import { expect, file, Playground, test } from "./support/playground";
import { SCALED, WITH_STAND_IN } from "./support/programs";

const OTHER = "def @main(%x: Tensor[(4), float32]) { tanh(%x) }";

/** From now on, this page's writes to IndexedDB never finish, as may happen to a page that is being left. */
const loseWrites = (page: Page) =>
  page.evaluate(() => {
    IDBObjectStore.prototype.get = () => ({}) as IDBRequest;
  });

test("looking at a draft in a second tab leaves what the first one typed", async ({
  playground,
  page,
  host,
}) => {
  await playground.load(SCALED);
  await playground.expectDrafts(["multiply, nn.relu"]);
  const second = await Playground.open(await page.context().newPage(), host.url);
  await second.choose("Drafts", "multiply");
  await expect(second.source).toContainText("multiply");

  await playground.typeAtTop("// typed in the first\n");
  await second.tab("Graph");
  await expect(second.ir.locator(".node").first()).toBeVisible();
  await second.page.close();
  await page.reload();
  await expect(playground.source).toContainText("typed in the first");
  await playground.expectDrafts(["multiply, nn.relu"]);
});

test("when two tabs edit one draft, the later goes on in a copy", async ({ playground, page, host }) => {
  await playground.load(SCALED);
  await page.getByLabel("Name of the draft").fill("Scaling");
  await playground.expectDrafts(["Scaling"]);
  const second = await Playground.open(await page.context().newPage(), host.url);
  await playground.typeAtTop("// first\n");
  await second.typeAtTop("// second\n");
  await expect(second.notices).toContainText("Another tab has changed this draft");
  await second.expectDrafts(["Scaling (copy)", "Scaling"]);

  await Promise.all([page.reload(), second.page.reload()]);
  await expect(playground.source).toHaveText(/^\/\/ firstdef @main/);
  await expect(second.source).toHaveText(/^\/\/ seconddef @main/);
});

test("a new tab goes on with the newest draft, but a pasted program does not replace it", async ({
  playground,
  page,
  host,
}) => {
  await playground.load(SCALED);
  await playground.expectDrafts(["multiply, nn.relu"]);
  const later = await Playground.open(await page.context().newPage(), host.url);
  await later.typeAtTop("// more\n");
  await later.expectDrafts(["multiply, nn.relu"]);
  const last = await Playground.open(await page.context().newPage(), host.url);
  await expect(last.source).toContainText("// more");
  await last.pasteOver(OTHER);
  await last.expectDrafts(["tanh", "multiply, nn.relu"]);
});

test("a reload right after typing in a large source keeps it", async ({ playground, page }) => {
  await playground.drop(file("model.relay", await largeModel(6)));
  await playground.expectDrafts(["model.relay"]);
  for (const [word, isWriteLost] of [
    ["first", false],
    ["second", true],
  ] as const) {
    if (isWriteLost) await loseWrites(page);
    await playground.typeAtTop(`// ${word}\n`);
    await page.reload();
    await expect(playground.source).toContainText(`// ${word}`);
  }
  await expect(playground.ir).toContainText("nn.dense");
  await playground.expectDrafts(["model.relay"]);
});

test("a draft that was never stored survives a reload, with its passes and typed values", async ({
  playground,
  page,
}) => {
  await loseWrites(page);
  await playground.source.fill(SCALED);
  await playground.button("Remove FakeQuantizationToInteger").click();
  await playground.typeValues("x", "1, 2, 3, 4");
  await page.reload();
  await expect(playground.stages).toHaveText(["Source", /FoldConstant/]);
  expect(await playground.run()).toEqual([3, 6, 9, 12]);
});

test("the browser asks before leaving what could not be kept", async ({ page, host }) => {
  const playground = await Playground.open(page, host.url);
  await loseWrites(page);
  await playground.drop(file("model.relay", await largeModel(2)));
  await playground.source.getByText("nn.dense").click();
  const [dialog] = await Promise.all([page.waitForEvent("dialog"), page.close({ runBeforeUnload: true })]);
  expect(dialog.type()).toBe("beforeunload");
  await dialog.accept();
});

test("one history undoes text, passes and data, and stays with its document", async ({
  playground,
  page,
}) => {
  await playground.load(SCALED, ["FoldConstant"]);
  await playground.typeValues("x", "1, 2, 3, 4");
  await playground.button("Remove FoldConstant").click();
  await playground.source.getByText("2f").dblclick();
  await page.keyboard.insertText("9f");
  expect(await playground.run()).toEqual([10, 20, 30, 40]);

  await playground.load(OTHER);
  await playground.choose("Drafts", "multiply");
  await expect(playground.source).toContainText("9f");
  await playground.source.press("ControlOrMeta+Z");
  expect(await playground.run()).toEqual([3, 6, 9, 12]);
  await page.keyboard.press("ControlOrMeta+Z");
  await expect(playground.stages).toHaveText(["Source", /FoldConstant/]);
  await playground.button("Undo the last change").click();
  await playground.tab("Inputs");
  await expect(playground.slot("x").getByRole("textbox", { name: "Values" })).toHaveValue("");
  for (let step = 0; step < 3; step++) await playground.button("Redo the change").click();
  expect(await playground.run()).toEqual([10, 20, 30, 40]);
  await playground.expectDrafts(["multiply, nn.relu", "tanh"]);
});

test("a notice offers Undo only while its step is the last of the open document", async ({ playground }) => {
  await playground.load(OTHER, ["InferType"]);
  await playground.load(SCALED, ["FoldConstant", "FuseOps"]);
  await playground.button("Remove FuseOps").click();
  await expect(playground.button("Undo")).toBeVisible();
  await playground.typeAtTop("\n");
  await expect(playground.button("Undo")).toBeHidden({ timeout: 2000 });
  await playground.button("Remove FoldConstant").click();
  await expect(playground.button("Undo")).toBeVisible();
  await playground.choose("Drafts", "tanh");
  await expect(playground.stages).toHaveText(["Source", /InferType/]);
  await expect(playground.button("Undo")).toBeHidden({ timeout: 2000 });
});

test("a double click deletes one draft, and Undo brings deleted drafts back", async ({
  playground,
  page,
}) => {
  for (const op of ["abs", "exp", "log", "tanh"]) await playground.load(OTHER.replace("tanh", op));
  await playground.button("Drafts").click();
  const remove = (title: string) => page.getByRole("menuitem", { name: `Delete the draft ${title}` });
  await remove("log").dblclick({ delay: 100 });
  await expect(playground.notices).toContainText("Deleted the draft “log”");
  await remove("abs").click();
  await expect(page.locator(".draft .choice-title")).toHaveText(["tanh", "exp"]);
  await playground.button("Undo").click();
  await playground.expectDrafts(["tanh", "log", "exp", "abs"]);
  await playground.choose("Drafts", "log");
  await expect(playground.ir).toContainText("log(%x)");
});

test("sharing makes no further draft", async ({ playground, page }) => {
  await playground.load(WITH_STAND_IN);
  await page.getByLabel("Name of the draft").fill("Bias");
  for (const word of ["one", "two"]) {
    const link = await playground.share();
    if (word === "two") await page.goto("about:blank").then(() => page.goto(link));
    else await page.reload();
    await expect(playground.ir).toContainText("add(%x");
    await playground.typeAtTop(`// ${word}\n`);
    expect(page.url()).not.toContain("#");
  }
  await playground.expectDrafts(["Bias"]);
  await expect(page).toHaveTitle("Bias · Relay Playground");
});

test("drafts that the first release stored open whole", async ({ page, host }) => {
  host.pages.set("empty.html", "<!doctype html><title>Empty</title>");
  await page.goto(`${host.url}empty.html`);
  await page.evaluate(
    async (json) => {
      const classes = globalThis as unknown as Record<string, Uint8ArrayConstructor>;
      const frozen = JSON.parse(json, (_, value) =>
        value?.typedArray ? new classes[value.typedArray](Uint8Array.from(value.bytes).buffer) : value,
      );
      Object.assign(sessionStorage, frozen.sessionStorage);
      const request = indexedDB.open("relay-playground", frozen.version);
      request.onupgradeneeded = () => {
        const store = request.result.createObjectStore("drafts");
        for (const [key, value] of Object.entries(frozen.drafts)) store.put(value, key);
      };
      await new Promise((resolve) => (request.onsuccess = resolve));
      request.result.close();
    },
    await readFile("tests/fixtures/drafts/5a29656.json", "utf8"),
  );

  // The numbers are those that the release showed.
  const playground = await Playground.open(page, host.url);
  await expect(page.getByRole("combobox", { name: "Program" })).toHaveValue("1");
  await playground.run();
  await expect(playground.results.getByRole("cell")).toHaveText(["-9007199254740993", "2", "0.25", "7"]);
  await expect(playground.results).toContainText("Reference back end");

  await playground.choose("Drafts", "multiply, nn.relu");
  await expect(playground.source).toContainText("// naïve ✓");
  await expect(playground.stages).toHaveText(["Source", /FoldConstant/, /FuseOps/, /DefuseOps.*off/]);
  await expect(page.getByRole("tab", { selected: true })).toHaveText(["Diff", "Compare"]);
  await expect(playground.button("Types")).toHaveAttribute("aria-pressed", "false");
  await expect(page.getByRole("textbox", { name: "Second program" })).toHaveValue(/abs\(%x\)/);
  expect(await playground.run()).toEqual([31.16, 32.257, 30.698, 30.298]);
  await expect(playground.results).toContainText("After FoldConstant");
  await playground.button("FuseOps").click();
  await expect(page.getByRole("textbox", { name: "fuse_opt_level" })).toHaveValue("0");

  await playground.typeAtTop("// edited\n");
  await playground.expectDrafts(["multiply, nn.relu", "abs, negative, subtract"]);
});
