/** The library in a browser, which decodes the base64 of `#[metadata]` itself. */
import { expect, type Page, test } from "@playwright/test";
import { load } from "../../pkg/index.js";
import { openPackagePage } from "../../scripts/package-page.mjs";

const SOURCE = `def @main(%at: Tensor[(2), int32]) {
  (take(arange(10, 15, 1, dtype="int32"), %at), multiply(arange(1f, 4f, 1f, dtype="float32"), 0.5f))
}`;

/** What `use` gives or throws, and whether the source's arrays all went through the browser's decoder. */
async function inBrowser(page: Page, source: string, use: "run" | "optimize" = "run") {
  await openPackagePage(page);
  return page.evaluate(
    async ([source, use]) => {
      const { encodeInto } = TextEncoder.prototype;
      let isDecodedByBrowser = true;
      TextEncoder.prototype.encodeInto = function (text, bytes) {
        isDecodedByBrowser &&= !text.includes("P6G0");
        return encodeInto.call(this, text, bytes);
      };
      const relay = await (await import(`${location.origin}/pkg/entry.js`)).load();
      const at = { dtype: "int32", shape: [2], data: Int32Array.of(4, 1) };
      const outputs = (program) => program.run({ at }).map(({ data }) => [...data]);
      try {
        const result = use === "run" ? outputs(relay.prepare(source)) : relay.optimize(source);
        return { isDecodedByBrowser, result };
      } catch (error) {
        return { isDecodedByBrowser, result: error.message };
      }
    },
    [source, use],
  );
}

const relay = await load();
const model = relay.optimize(SOURCE, ["FoldConstant"]);
const OUTPUTS = [
  [14, 11],
  [0.5, 1, 1.5],
];

test("has the browser decode a table as TVM prints it", async ({ page }) => {
  for (const text of [model, model.replaceAll("\n", "\r\n"), `// größe 😀\n${model}`]) {
    expect(await inBrowser(page, text)).toEqual({ isDecodedByBrowser: true, result: OUTPUTS });
  }
});

test("decodes arrays of every length around the end of the first piece", async ({ page }) => {
  const sizes = [0, 1, 2, 3, 246, 247, 248, 249, 250, 251, 252, 253, 254, 5000];
  const arrays = sizes.map((size) => `cast(arange(0, ${size}, 1, dtype="int32"), dtype="int8")`);
  arrays.push('cast(arange(-200, 200, 1, dtype="int32"), dtype="bool")');
  arrays.push(`ones(shape=[${Array(31).fill(1)}, 9], dtype="float64")`);
  const text = relay.optimize(`def @main() { (${arrays.join(", ")}) }`, ["FoldConstant"]);
  expect(text).not.toContain("arange");
  expect(await inBrowser(page, text, "optimize")).toEqual({ isDecodedByBrowser: true, result: text });
});

test("reads any other table as text", async ({ page }) => {
  const quoted = model.replace(/^/gm, "> ");
  const escaped = model.replace('"P6G0', '"\\u00506G0');
  const other = relay.optimize(SOURCE.replace("10, 15", "20, 25"), ["FoldConstant"]);
  const afterStrayTable = `${other.slice(other.indexOf("#[metadata]"))}\n${model}`;
  for (const text of [quoted, escaped, afterStrayTable, `${model}\n${other}`]) {
    expect(await inBrowser(page, text)).toEqual({ isDecodedByBrowser: false, result: OUTPUTS });
  }
});

test("reports a damaged table as Node does", async ({ page }) => {
  for (const text of [
    model.replace('"P6G0', '"P6G!'),
    model.replace('"P6G0', '"AAAA'),
    model.slice(0, -70),
  ]) {
    const { result } = await inBrowser(page, text);
    expect(typeof result).toBe("string");
    expect(() => relay.prepare(text)).toThrow(result);
  }
});
