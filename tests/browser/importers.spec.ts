/** The importers are a download of their own. */
import type { Page } from "@playwright/test";
import { startHost } from "./support/host";
import { exampleFile, expect, holdWasm, type Playground, test } from "./support/playground";
import { SCALED } from "./support/programs";

const MODEL = exampleFile("small.tflite");
const GRAPH = exampleFile("torch-in-place.txt").buffer.toString();
const DEFERRED = "**/deferred-*.wasm";

const cutOff = (page: Page) => page.context().route(DEFERRED, (route) => route.abort());
const reconnect = (page: Page) => page.context().unroute(DEFERRED);

test("they come with the first model, once", async ({ playground, page }) => {
  let requests = 0;
  await page.context().route(DEFERRED, (route) => route.continue().then(() => requests++));
  await playground.run();
  expect(requests).toBe(0);
  await playground.choose("Presets", "No passes");
  await playground.drop(MODEL);
  await expect(playground.ir).toContainText("qnn.dense");
  await playground.drop(exampleFile("small.onnx"));
  await playground.expectDrafts([/small\.onnx/, /small\.tflite/, /./]);
  expect(requests).toBe(1);
});

for (const [what, open] of Object.entries({
  "a dropped model": (playground: Playground) => playground.drop(MODEL),
  "a model of the gallery": (playground: Playground) =>
    playground.choose("Examples", "A TFLite model in int8"),
})) {
  test(`while ${what} waits for them, the page says so`, async ({ playground, page }) => {
    await expect(playground.ir).toContainText("def @main");
    const release = await holdWasm(page);
    await open(playground);
    await expect(page.getByText("Reading…")).toBeVisible();
    release();
    await expect(playground.ir).toContainText("qnn.dense");
    await expect(page.getByText("Reading…")).toBeHidden();
  });
}

test("if they cannot be fetched, the open draft goes on, and a model can be dropped again", async ({
  playground,
  page,
}) => {
  await playground.load(SCALED);
  await cutOff(page);
  await playground.drop(MODEL);
  await expect(playground.notices).toContainText(
    "importers could not be downloaded: the site cannot be reached",
  );
  await expect(playground.notices).not.toContainText("crashed");
  expect(await playground.run()).toHaveLength(4);
  await reconnect(page);
  await playground.drop(MODEL);
  await expect(playground.ir).toContainText("qnn.dense");
});

for (const [answer, cause] of [
  [{ status: 404 }, "HTTP status 404"],
  [{ body: "<!doctype html>" }, "the site sent something else"],
] as const) {
  test(`a pasted graph is kept, and can be tried again, after ${cause}`, async ({ playground, page }) => {
    await page.context().route(DEFERRED, (route) => route.fulfill(answer));
    await playground.load(GRAPH);
    await expect(playground.ir).toContainText(cause);
    await expect(playground.source).toContainText("aten::");
    await reconnect(page);
    await playground.button("Try again").click();
    await expect(playground.ir).toContainText("def @main");
  });
}

test("a model's draft outlives a visit without them", async ({ playground, page }) => {
  await playground.choose("Presets", "No passes");
  await playground.drop(MODEL);
  await playground.expectDrafts([/small\.tflite/, /./]);
  await cutOff(page);
  await page.reload();
  await expect(playground.ir).toContainText("importers could not be downloaded");
  await reconnect(page);
  await page.reload();
  await expect(playground.ir).toContainText("qnn.dense");
});

test("an embed on another site fetches them, and fails alone if it cannot", async ({ page, host }) => {
  const site = await startHost({ "Access-Control-Allow-Origin": "*" });
  const embeds = [GRAPH, SCALED].map(
    (source) => `<relay-playground passes="FoldConstant">${source}</relay-playground>`,
  );
  const script = `<script type="module" src="${site.url}embed.js"></script>`;
  host.pages.set("graph.html", `<!doctype html><title>Notes</title>${script}${embeds.join("")}`);
  await page.setViewportSize({ width: 1440, height: 2000 });
  const [graph, text] = [page.locator("relay-playground").first(), page.locator("relay-playground").last()];

  await cutOff(page);
  await page.goto(`${host.url}graph.html`);
  await expect(graph.getByRole("alert")).toContainText("importers could not be downloaded");
  await expect(text.getByRole("region", { name: "Rewritten IR" })).toContainText("multiply(%x, 3f)");
  await reconnect(page);
  await page.reload();
  await expect(graph.getByRole("region", { name: "Rewritten IR" })).toContainText("def @main");
  site.close();
});
