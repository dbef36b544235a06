import { expect, Playground, sabotageWorker, test, whenCompiling } from "./support/playground";
import { SCALED } from "./support/programs";

test("after a trap the worker restarts, the text is kept, and a report is offered", async ({
  page,
  host,
}) => {
  await sabotageWorker(page, whenCompiling("poison", 'throw new WebAssembly.RuntimeError("unreachable")'));
  const playground = await Playground.open(page, host.url);
  await playground.source.fill(`// poison\n${SCALED}`);
  await expect(playground.notices).toContainText("crashed");
  await expect(playground.source).toContainText("poison");
  await playground.button("Copy a bug report").click();
  await expect(playground.notices).toContainText("bug report copied");
  expect(await playground.clipboard()).toMatch(/### Crash.*unreachable.*multiply/s);

  await playground.source.fill(SCALED);
  expect(await playground.run()).toHaveLength(4);
});

test("a link that never finishes compiling can be cancelled or edited", async ({ playground, page }) => {
  await playground.source.fill(`// stall\n${SCALED}`);
  await playground.share();
  await sabotageWorker(page, whenCompiling("stall", "for (;;);"));
  await page.reload();
  await playground.button("Cancel").click();
  await expect(playground.ir).toContainText("cancelled");

  await playground.button("Try again").click();
  await expect(page.getByText("Compiling…")).toBeVisible();
  await playground.source.fill(SCALED);
  await expect(playground.ir).toContainText("multiply");
});

test("a browser without SIMD is told so", async ({ page, host }) => {
  await sabotageWorker(page, "WebAssembly.validate = () => false");
  const playground = await Playground.open(page, host.url);
  await expect(playground.ir).toContainText("needs WebAssembly with SIMD");
});
