/** Following a node through a model that is far longer than the screen. */
import { expect, file, type Playground, sabotageWorker, test, whenCompiling } from "./support/playground";

/** Each layer has a sum for FoldConstant. The only `tanh` is two thirds of the way down. */
function tower(layers: number): string {
  const layer = (n: number) => `  %${2 * n + 1} = multiply(%${2 * n}, add(${n}f, 1f));
  %${2 * n + 2} = ${n === Math.floor((2 * layers) / 3) ? "tanh" : "nn.softmax"}(%${2 * n + 1});\n`;
  const body = Array.from({ length: layers }, (_, n) => layer(n)).join("");
  return `def @main(%x: Tensor[(4), float32]) {\n  %0 = copy(%x);\n${body}  copy(%${2 * layers})\n}`;
}

async function openTower(playground: Playground, passes: string[], layers = 60) {
  await playground.choose("Presets", "No passes");
  await playground.drop(file("tower.relay", tower(layers)));
  await expect(playground.ir).toContainText("tanh");
  for (const pass of passes) await playground.addPass(pass);
}

async function findInGraph({ page }: Playground, text: string) {
  await page.getByRole("searchbox", { name: "Find a node" }).fill(text);
  await page.keyboard.press("Enter");
}

const TANH = { hasText: "tanh" };

test.use({ viewport: { width: 1280, height: 800 } });

test("the selection is in sight in every view of every stage", async ({ playground }) => {
  await openTower(playground, ["FoldConstant", "FuseOps"]);
  await playground.tab("Graph");
  await expect(playground.ir.locator(".group.fused")).not.toHaveCount(0);
  await findInGraph(playground, "tanh");
  for (const view of ["Graph", "Diff", "IR"]) {
    await playground.tab(view);
    for (const stage of ["Source", "FoldConstant", "FuseOps"]) {
      await playground.button(stage).click();
      if (view === "Graph") await expect(playground.ir).not.toContainText("Laying out");
      await expect(playground.ir.locator(".lit", TANH).last()).toBeInViewport();
    }
  }
});

test("the selection outlives a change of the passes, but not of the source", async ({ playground, page }) => {
  await openTower(playground, ["FoldConstant"], 3);
  await playground.ir.locator(".line", TANH).click();
  const strip = page.getByRole("region", { name: "Provenance" });
  await playground.addPass("FastMath");
  await expect(strip).toContainText(/tanh.*FastMath fast_tanh/);
  await playground.button("Remove FoldConstant").click();
  await expect(playground.ir).toContainText("add(");
  await expect(playground.ir.locator(".lit")).toHaveText([/fast_tanh/]);
  await playground.source.fill(tower(4));
  await expect(strip).toBeHidden();
});

test("a line that is clicked while the source compiles is selected afterwards", async ({
  playground,
  page,
}) => {
  await sabotageWorker(
    page,
    whenCompiling("tanh", "for (const end = Date.now() + 2000; Date.now() < end; );"),
  );
  await page.reload();
  await playground.drop(file("tower.relay", tower(3)));
  await playground.source.getByText("tanh").click();
  await expect(playground.ir.locator(".lit")).toHaveText([/tanh/]);
});

test("remarks that say the same are listed once, with each of their lines", async ({ playground }) => {
  await openTower(playground, ["FoldConstant"], 5);
  const folded = playground.details.getByRole("listitem").filter({ hasText: "Folded add" });
  await expect(folded).toHaveCount(1);
  await folded.getByText("4 more places").click();
  await folded.getByRole("button", { name: "line 11" }).click();
  await expect(playground.ir.locator(".lit")).toContainText(["5f"]);
});

test("the provenance strip shows every step on a phone", async ({ playground, page }) => {
  await openTower(playground, ["FastMath", "FuseOps", "DefuseOps"], 3);
  await page.setViewportSize({ width: 390, height: 800 });
  await playground.ir.locator(".line", TANH).click();
  const strip = page.getByRole("region", { name: "Provenance" });
  await expect(strip).toContainText("DefuseOps");
  await strip.scrollIntoViewIfNeeded();
  for (const step of await strip.getByRole("listitem").all())
    await expect(step).toBeInViewport({ ratio: 0.95 });
});

test("Diff and Graph step through the changes", async ({ playground, page }) => {
  await openTower(playground, ["FoldConstant"]);
  const counter = page.getByRole("status", { name: "Change" });
  await playground.tab("Diff");
  await expect(counter).toHaveText("1/60");
  await playground.button("Previous change").click();
  await expect(counter).toHaveText("60/60");
  await expect(page.getByRole("insertion").filter({ hasText: "60f" })).toBeInViewport();

  await playground.tab("Graph");
  await expect(counter).toHaveText("–/60");
  await playground.button("Previous change").click();
  await expect(playground.ir.locator(".node.lit", { hasText: "rhs: 60" })).toBeInViewport();
  await playground.button("Next change").click();
  await expect(counter).toHaveText("1/60");
});

test("Graph keeps its place from stage to stage, and Fit stays legible", async ({ playground, page }) => {
  await openTower(playground, ["FoldConstant"]);
  await playground.tab("Graph");
  const node = playground.ir.locator(".node", TANH);
  await findInGraph(playground, "tanh");
  await page.getByRole("searchbox").clear();
  await playground.button("Clear the selection").click();
  await playground.button("Source").click();
  await expect(playground.ir.locator(".node.changed")).toHaveCount(0);
  await expect(node).toBeInViewport();

  await playground.button("FoldConstant").click();
  await expect(playground.ir.locator(".node.changed")).toHaveCount(60);
  await playground.button("Fit the graph").click();
  await expect(node).toBeInViewport();
  expect((await node.boundingBox())?.height).toBeGreaterThan(12);
  await playground.ir.locator(".overview").click({ position: { x: 5, y: 1 } });
  await expect(playground.ir.locator(".node.input")).toBeInViewport();
});

test("Graph unfolds the block that holds the selection", async ({ playground }) => {
  await openTower(playground, [], 400);
  await playground.tab("Graph");
  await expect(playground.ir.locator(".node.block")).not.toHaveCount(0);
  await findInGraph(playground, "tanh");
  await expect(playground.ir.locator(".node.lit:not(.block)", TANH)).toBeInViewport();
});

test("Graph finds a value by its %N, and the calls of a composite by its name", async ({ playground }) => {
  await playground.choose("Examples", "Offload a composite");
  await playground.button("MergeComposite").click();
  const name = (await playground.ir.locator(".line", { hasText: "nn.conv2d(" }).innerText()).match(
    /%\d+/,
  )?.[0];
  await playground.tab("Graph");
  const found = playground.ir.locator(".node.found .title");
  await findInGraph(playground, "conv_bias_relu");
  await expect(found).toHaveText(["nn.conv2d", "add", "nn.relu"]);
  await findInGraph(playground, name ?? "");
  await expect(found).toHaveText(["nn.conv2d"]);
});
