import { execFileSync } from "node:child_process";
import { largeModel } from "./support/model";
import { expect, file, Playground, test } from "./support/playground";
import { SCALED, WITH_STAND_IN } from "./support/programs";

test("a link gives the same IR, numbers and view in a fresh browser", async ({
  playground,
  page,
  browser,
}) => {
  await playground.load(WITH_STAND_IN, ["FuseOps(fuse_opt_level=0)", "DefuseOps"]);
  await page.getByRole("checkbox", { name: "Enable DefuseOps" }).uncheck();
  await playground.button("Types").click();
  await playground.tab("Inputs");
  await page.getByLabel("Seed").first().fill("5");
  const numbers = await playground.run();
  const link = await playground.share();
  expect(await playground.clipboard()).toBe(link);

  const context = await browser.newContext();
  const other = await Playground.open(await context.newPage(), link);
  await expect(other.ir).toHaveText((await playground.ir.textContent()) ?? "");
  await expect(other.stages).toHaveText(["Source", /FuseOps/, /DefuseOps.*off/]);
  expect(await other.run()).toEqual(numbers);
  await context.close();
});

test("opens a link that the command made", async ({ page, host }) => {
  const command = ["pkg/command/main.js", "link", "-", "-p", "FoldConstant", "--base", host.url];
  const link = execFileSync(process.execPath, command, { input: SCALED, encoding: "utf8" });
  await expect((await Playground.open(page, link.trim())).ir).toContainText("multiply(%x, 3f");
});

test("a draft survives a reload, and opening a link", async ({ playground, page }) => {
  const link = await playground.share();
  await playground.load(SCALED, ["FoldConstant"]);
  await expect(playground.ir).toContainText("3f");
  await page.reload();
  await expect(playground.ir).toContainText("multiply(%x, 3f");

  await page.goto(link);
  await expect(playground.ir).toContainText("qnn.conv2d");
  await playground.source.fill(SCALED.replace("multiply", "divide"));
  await playground.choose("Drafts", "multiply");
  await expect(playground.ir).toContainText("multiply(%x, 3f");
});

test("a damaged or newer link gets a message and leaves the draft alone", async ({ playground, page }) => {
  const link = await playground.share();
  await playground.load(SCALED);
  await page.goto(link.slice(0, -40));
  await expect(playground.notices).toContainText(/could not be opened.*cut/);
  await page.goto(link.replace("#v1.", "#v99."));
  await page.reload();
  await expect(playground.notices).toContainText("newer");
  await expect(playground.source).toContainText("multiply(%x, %0)");
});

test("what is too large for a link is saved as a repro file", async ({ playground }) => {
  await playground.drop(file("model.relay", await largeModel(0.3)));
  await expect(playground.ir).toContainText("nn.dense");
  const numbers = await playground.run();
  const repro = await playground.download(() => playground.button("Share").click());
  await expect(playground.notices).toContainText("too large for a link");
  await playground.load(SCALED);
  await playground.upload(playground.button("Open…"), repro);
  await expect(playground.stages).toHaveCount(3);
  expect(await playground.run()).toEqual(numbers);
});

test("copies a bug report with the link, the IR, the results and a script", async ({ playground }) => {
  await playground.load(SCALED, ["FoldConstant(fold_qnn=True)"]);
  await playground.run();
  await playground.choose("More ways to export", "Copy as bug report");
  await expect(playground.notices).toContainText("bug report copied");
  const report = await playground.clipboard();
  expect(report).toMatch(/\(<http.*#v1\..*>\)/);
  expect(report).toMatch(/### Rewritten IR.*multiply\(%x, 3f.*### Results.*Tensor\[\(4\), float32\]: min/s);
  expect(report).toContain("mod = apply(mod, relay.transform.FoldConstant(fold_qnn=True))");
});
