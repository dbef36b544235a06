import { expect, file, test } from "./support/playground";
import { chain } from "./support/programs";

test("draws types on edges, tells int8 from float, and marks what changed", async ({ playground }) => {
  await playground.tab("Graph");
  await expect(playground.ir.locator(".edge", { hasText: "float32 1×3×16×16" })).toHaveCount(1);
  await expect(playground.ir.locator(".node.float .title")).toHaveText(["%image"]);
  await expect(playground.ir.locator(".node.int8 .title")).toContainText(["%weight", "qnn.quantize"]);
  await expect(playground.ir.locator(".node.changed .title")).toContainText(["qnn.conv2d"]);
});

test("draws fused, composite and offloaded functions as groups", async ({ playground }) => {
  await playground.choose("Examples", "Why did these not fuse?");
  await expect(playground.ir.locator(".group.fused")).toHaveCount(4);
  await playground.choose("Examples", "Offload a composite");
  await playground.tab("Graph");
  await expect(playground.ir.locator(".group.offloaded")).toContainText("dnnl: @");
  await expect(playground.ir.locator(".group.composite")).toHaveText("dnnl.conv_bias_relu");
});

test("pans, zooms, searches and saves", async ({ playground, page }) => {
  await playground.tab("Graph");
  const node = playground.ir.locator(".node", { hasText: "qnn.conv2d" });
  const box = async () => (await node.boundingBox()) ?? { x: 0, y: 0, width: 0 };
  const start = await box();
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(start.x - 50, start.y);
  await page.mouse.up();
  expect((await box()).x).toBeCloseTo(start.x - 50, 0);
  await playground.button("Zoom in").click();
  expect((await box()).width).toBeGreaterThan(start.width * 1.2);

  await page.getByRole("searchbox", { name: "Find a node" }).fill("max_pool");
  await page.keyboard.press("Enter");
  await expect(playground.ir.locator(".node.found")).toBeInViewport();
  await expect(playground.source.locator(".lit")).toContainText(["nn.max_pool2d"]);

  const svg = String((await playground.download(() => playground.button("Save as SVG").click())).buffer);
  expect(svg).toMatch(/^<svg xmlns=.*--surface: rgb\(255, 255, 255\).*qnn\.conv2d/s);
});

test("folds a graph of more than a thousand nodes", async ({ playground }) => {
  await playground.drop(file("chain.relay", chain(1200)));
  await playground.tab("Graph");
  await expect(playground.ir.locator(".node")).toHaveCount(25);
  await playground.ir.locator(".node.block").first().click();
  await expect(playground.ir.locator(".node")).toHaveCount(74);
});
