import { expect, test } from "./support/playground";

const NAME = "</text><script>alert(1)</script> ``` ''' \"\"\" \\";
const PROGRAM = `def @main(%x: Tensor[(2), float32]) {
  // ${NAME}
  %0 = fn (%y: Tensor[(2), float32], Composite=${JSON.stringify(NAME)}) { nn.relu(%y) };
  %0(%x)
}`;

test("names and messages stay text in the page", async ({ playground, page }) => {
  await playground.load(PROGRAM, ["InlineComposites"]);
  await expect(playground.details).toContainText("<script>alert(1)</script>");
  await playground.tab("Diff");
  await expect(playground.ir).toContainText("<script>alert(1)</script>");
  await playground.source.fill('def @main(%x: int8) { cast(%x, dtype="<script>alert(1)</script>") }');
  await expect(page.getByRole("list", { name: "Diagnostics" })).toContainText("<script>");
  await expect(page.locator("body script")).toHaveCount(0);
});

test("names stay text in the SVG", async ({ playground, page }) => {
  await playground.load(PROGRAM);
  await playground.tab("Graph");
  await expect(playground.ir.locator(".group")).toHaveText(NAME);
  const svg = String((await playground.download(() => playground.button("Save as SVG").click())).buffer);
  const parsed = await page.evaluate((text) => {
    const picture = new DOMParser().parseFromString(text, "image/svg+xml");
    return [
      picture.querySelectorAll("script, parsererror").length,
      picture.querySelector(".group")?.textContent,
    ];
  }, svg);
  expect(parsed).toEqual([0, NAME]);
});

test("names stay text in the Markdown and in the Python script", async ({ playground }) => {
  await playground.load(PROGRAM, [`PartitionGraph(mod_name=${JSON.stringify(NAME)})`]);
  await playground.choose("More ways to export", "Copy as bug report");
  await expect(playground.notices).toContainText("bug report copied");
  const report = await playground.clipboard();

  const FENCE = /^(`{3,})(\w+)\n(.*?)\n\1`*$/gms;
  expect(report.replace(FENCE, "")).not.toContain("alert");
  const script = [...report.matchAll(FENCE)].find(([, , language]) => language === "python")?.[3] ?? "";
  const PYTHON_STRING = /"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"/gs;
  expect(script.match(/alert/g)).toHaveLength(2);
  expect(script.replace(PYTHON_STRING, "")).not.toContain("alert");
});
