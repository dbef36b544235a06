import { expect, sabotageWorker, test, whenCompiling } from "./support/playground";
import { SCALED } from "./support/programs";

test("shows each stage, marked changed or unchanged", async ({ playground }) => {
  await playground.load(SCALED, ["FoldConstant", "InferType"]);
  await expect(playground.stages.locator(".status")).toHaveText(["changed", "unchanged"]);
  await playground.button("Source").click();
  await expect(playground.ir).toContainText("add(1f");
  await playground.button("Source").press("ArrowDown");
  await expect(playground.ir.locator(".changed")).toContainText(["multiply(%x, 3f"]);
  await expect(playground.ir.locator(".changed .line-note").first()).toHaveAttribute(
    "data-note",
    /Folded add/,
  );
});

test("diffs any two stages, through renumbering and without types", async ({ playground, page }) => {
  await playground.load(SCALED, ["FoldConstant", "InferType"]);
  await playground.tab("Diff");
  await expect(playground.ir).toContainText("No differences");
  await page.getByRole("combobox", { name: "Compared with" }).selectOption("Source");
  await expect(playground.ir).toContainText("ty=");
  await playground.button("Types").click();
  await expect(page.getByRole("deletion")).toHaveText(["%0 = add(1f, 2f);", "%1 = multiply(%x, %0);"]);
  await expect(page.getByRole("insertion")).toHaveText(["%0 = multiply(%x, 3f);"]);
  await expect(page.getByRole("insertion").locator("mark")).toHaveText(["3f"]);
});

test("lights up what a line came from and what it became", async ({ playground, page }) => {
  await playground.ir.locator(".line", { hasText: "qnn.conv2d(" }).click();
  await expect(playground.source.locator(".lit")).toContainText(["nn.conv2d"]);
  await expect(page.getByRole("region", { name: "Provenance" })).toContainText(
    /Source, line.*nn\.conv2d.*qnn\.conv2d/,
  );

  await playground.source.getByText("nn.max_pool2d").click();
  await expect(playground.ir.locator(".lit")).toContainText(["nn.max_pool2d"]);
});

test("still names the composite that an inlined call came from", async ({ playground, page }) => {
  await playground.choose("Examples", "Offload a composite");
  await playground.addPass("InlineComposites");
  await expect(playground.ir).not.toContainText("Composite=");
  await playground.ir.locator(".line", { hasText: "nn.relu(" }).click();
  await expect(page.getByRole("region", { name: "Provenance" })).toContainText(
    "the composite dnnl.conv_bias_relu",
  );
});

test("exports the last stage of a source that is still being compiled", async ({ page, playground }) => {
  await sabotageWorker(
    page,
    whenCompiling("nn.conv2d", "for (const end = Date.now() + 2000; Date.now() < end; );"),
  );
  await page.reload();
  await playground.choose("Examples", "Why did it split here?");
  const saved = await playground.download(() => playground.choose("Export", "Download"));
  expect(String(saved.buffer)).toContain("annotation.cast_hint");
});

test("copies, downloads and exports for TVM", async ({ playground }) => {
  await playground.choose("Examples", "Why did it split here?");
  await playground.choose("Export", "Copy the IR");
  await expect(playground.notices).toContainText("copied");
  expect(await playground.clipboard()).toContain("annotation.cast_hint");
  const saved = await playground.download(() => playground.choose("Export", "Download"));
  expect(String(saved.buffer)).toMatch(/cast_hint\(%\d+, dtype="int8"\)[\s\S]*#\[metadata\]/);
  const exported = await playground.download(() => playground.choose("Export", "Export for TVM"));
  expect(String(exported.buffer)).toContain("meta[relay.attrs.CastHintAttrs]");
});
