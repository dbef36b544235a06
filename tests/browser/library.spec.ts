/** The library in a browser, without a bundler. */
import { expect, test } from "@playwright/test";
import { load } from "../../pkg/index.js";
import { openPackagePage } from "../../scripts/package-page.mjs";

const SOURCE = `def @main(%at: Tensor[(2), int32]) { take(arange(10, 15, 1, dtype="int32"), %at) }`;

test("runs a program with #[metadata], given as text or as bytes", async ({ page }) => {
  const model = `// größe 😀\n${(await load()).optimize(SOURCE, ["FoldConstant"])}`;
  await openPackagePage(page);
  const outputs = await page.evaluate(async (model) => {
    const relay = await (await import(`${location.origin}/pkg/entry.js`)).load();
    const at = { dtype: "int32", shape: [2], data: Int32Array.of(4, 1) };
    return [model, new TextEncoder().encode(model)].map((source) => [
      ...relay.prepare(source).run({ at })[0].data,
    ]);
  }, model);
  expect(model).toContain("#[metadata]");
  expect(outputs).toEqual([
    [14, 11],
    [14, 11],
  ]);
});
