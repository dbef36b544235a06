/** The library in a browser, which decodes the base64 of `#[metadata]` itself. */
import { fileURLToPath } from "node:url";
import { expect, type Page, test } from "@playwright/test";
import { load } from "../../pkg/index.js";

const SOURCE = `def @main(%at: Tensor[(2), int32]) {
  (take(arange(10, 15, 1, dtype="int32"), %at), multiply(arange(1f, 4f, 1f, dtype="float32"), 0.5f))
}`;

/** The outputs or the error, and how many arrays the browser decoded. */
async function runInBrowser(page: Page, source: string) {
  // No server listens there: Playwright answers for it.
  await page.route("http://localhost/**", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "" });
    return route.fulfill({ path: fileURLToPath(new URL(`../../pkg${pathname}`, import.meta.url)) });
  });
  await page.goto("http://localhost/");
  return page.evaluate(async (source) => {
    const decode = Uint8Array.prototype.setFromBase64;
    let decoded = 0;
    Uint8Array.prototype.setFromBase64 = function (text) {
      const result = decode.call(this, text);
      decoded++;
      return result;
    };
    const relay = await (await import(`${location.origin}/entry.js`)).load();
    try {
      const outputs = relay
        .prepare(source)
        .run({ at: { dtype: "int32", shape: [2], data: Int32Array.of(4, 1) } });
      return { decoded, result: outputs.map(({ data }) => [...data]) };
    } catch (error) {
      return { decoded, result: error.message };
    }
  }, source);
}

const relay = await load();
const model = relay.optimize(SOURCE, ["FoldConstant"]);
const OUTPUTS = [
  [14, 11],
  [0.5, 1, 1.5],
];

test("has the browser decode a table as TVM prints it", async ({ page }) => {
  for (const text of [model, model.replaceAll("\n", "\r\n"), `// größe 😀\n${model}`]) {
    expect(await runInBrowser(page, text)).toEqual({ decoded: 2, result: OUTPUTS });
  }
});

test("reads any other table as text", async ({ page }) => {
  const quoted = model.replace(/^/gm, "> ");
  const escaped = model.replace('"P6G0', '"\\u00506G0');
  const other = relay.optimize(SOURCE.replace("10, 15", "20, 25"), ["FoldConstant"]);
  const afterStrayTable = `${other.slice(other.indexOf("#[metadata]"))}\n${model}`;
  for (const text of [quoted, escaped, afterStrayTable, `${model}\n${other}`]) {
    expect((await runInBrowser(page, text)).result).toEqual(OUTPUTS);
  }
});

test("reports a damaged table as Node does", async ({ page }) => {
  for (const text of [
    model.replace('"P6G0', '"P6G!'),
    model.replace('"P6G0', '"AAAA'),
    model.slice(0, -70),
  ]) {
    const { result } = await runInBrowser(page, text);
    expect(typeof result).toBe("string");
    expect(() => relay.prepare(text)).toThrow(result);
  }
});
