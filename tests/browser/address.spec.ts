/** The page shows the document that its address names. */
import { expect, holdWasm, Playground, test } from "./support/playground";
import { SCALED } from "./support/programs";

const TANH = "def @main(%x: Tensor[(4), float32]) { tanh(%x) }";

test("Back, Forward and reload go through the documents that were opened", async ({ playground, page }) => {
  await playground.load(TANH);
  const link = await playground.share();
  await playground.choose("Examples", "Lists and recursion");
  await expect(playground.source).toContainText("Cons");
  await playground.load(SCALED);
  expect(page.url()).not.toContain("#");

  for (const [text, url] of [
    ["Cons", page.url()],
    ["tanh", link],
    ["qnn.dequantize", page.url()],
  ]) {
    await page.goBack();
    await expect(playground.source).toContainText(text);
    await page.reload();
    await expect(playground.source).toContainText(text);
    await expect(page).toHaveURL(url);
  }
  await page.goForward();
  await expect(playground.source).toContainText("tanh");
});

test("a link shows what was shared, though its draft has gone on", async ({ playground, page }) => {
  await playground.load(TANH);
  const link = await playground.share();
  await playground.load(SCALED);
  await playground.choose("Drafts", "tanh");
  await expect(playground.source).toContainText("tanh");
  await playground.typeAtTop("// later\n");
  await page.evaluate(() => history.go(-2));
  await expect(page).toHaveURL(link);
  await expect(playground.source).toHaveText(TANH);
});

test("the guide leads back to the link that was open", async ({ playground, page }) => {
  const link = await playground.share();
  const other = await Playground.open(await page.context().newPage(), link);
  await playground.load(SCALED);
  await other.page.getByRole("link", { name: "Guide" }).click();
  await other.page.getByRole("link", { name: "Relay Playground" }).click();
  await expect(other.page).toHaveURL(link);
  await expect(other.source).toContainText("qnn.dequantize");
});

test("a link that fails to open stays in the address bar, and in the history", async ({
  playground,
  page,
}) => {
  const cut = (await playground.share()).slice(0, -40);
  await playground.load(SCALED);
  await expect(playground.ir).toContainText("multiply(%x, %0)");
  await page.goto(cut);
  await page.reload();
  await expect(playground.notices).toContainText(/could not be opened.*cut/);
  await expect(page.getByRole("textbox", { name: "Text to copy" })).toHaveValue(cut);
  expect(page.url()).toBe(cut);
  await playground.typeAtTop("// edited\n");
  expect(page.url()).not.toContain("#");
  await page.goBack();
  await expect(page).toHaveURL(cut);
});

test("a link that is pasted into the editor opens, also after mail has wrapped it", async ({
  playground,
  page,
}) => {
  const link = await playground.share();
  await playground.load(SCALED);
  await playground.paste(playground.source, `<${link.replace(/.{200}/g, "$&\n")}>\n`);
  await expect(playground.ir).toContainText("qnn.conv2d");
  await expect(page).toHaveURL(link);
  await page.goBack();
  await expect(playground.source).toHaveText(SCALED.replaceAll("\n", ""));
});

test("the editor shows, and takes text and passes, before the wasm arrives", async ({ page, host }) => {
  const release = await holdWasm(page);
  const playground = await Playground.open(page, host.url);
  await expect(playground.source).toContainText("qnn.dequantize");
  await playground.source.fill(SCALED);
  await expect(playground.ir).not.toContainText("def @main");
  await page.getByRole("combobox", { name: "Add a pass" }).fill("fuseops");
  await page.keyboard.press("Enter");
  release();
  await expect(playground.ir).toContainText("Primitive=1");
  await expect(playground.source).toContainText("multiply(%x, %0)");
});

test("a link's page shows before the wasm arrives, and Run waits for the link", async ({
  playground,
  browser,
}) => {
  await playground.load("def @main() { add(20, 22) }");
  const link = await playground.share();
  const context = await browser.newContext();
  const page = await context.newPage();
  const release = await holdWasm(page);
  const other = await Playground.open(page, link);
  await expect(page.getByText("Opening…")).toBeVisible();
  await other.button("Run").click();
  release();
  await expect(other.results.getByRole("cell")).toHaveText("42");
  await context.close();
});

test("whatever copies starts writing within the click, as Safari demands", async ({ playground, page }) => {
  await page.evaluate(() => {
    const { clipboard } = navigator;
    const write = clipboard.write.bind(clipboard);
    const refuse = () => Promise.reject(new DOMException("no gesture", "NotAllowedError"));
    clipboard.write = (items) => (window.event?.type === "click" ? write(items) : refuse());
    clipboard.writeText = refuse;
  });
  expect(await playground.share()).toBe(await playground.clipboard());
  for (const [menu, item, copied] of [
    ["More ways to export", "Copy as iframe", "<iframe"],
    ["More ways to export", "Copy as bug report", "### Rewritten IR"],
    ["Export", "Copy the IR", "#[version"],
  ]) {
    await playground.choose(menu, item);
    await expect.poll(() => playground.clipboard()).toContain(copied);
  }
});

test("only the panes scroll at 1280×800", async ({ playground, page }) => {
  await page.setViewportSize({ width: 1280, height: 800 });
  await playground.choose("Examples", "Why did these not fuse?");
  await playground.choose("Presets", "TVM's -O3");
  await expect(playground.stages.last()).toContainText("changed");
  const size = () => [document.documentElement.scrollWidth, document.documentElement.scrollHeight];
  expect(await page.evaluate(size)).toEqual([1280, 800]);
});
