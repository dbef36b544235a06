/** A model file as the source of a document. */
import { GAIN, gainModel } from "./support/onnx";
import { expect, file, Playground, test } from "./support/playground";
import { npy, SCALED } from "./support/programs";

test("a model's outline is read-only and linked to the IR, and becomes Relay until Undo", async ({
  playground,
  page,
}) => {
  await playground.drop(file("x.npy", npy([1, -1], [1, 2])), file("gain.onnx", gainModel([1, 2])));
  expect(await playground.run()).toEqual([2, 3]);
  await playground.source.getByText("rectify").click();
  await expect(playground.ir.locator(".line.lit")).toContainText("nn.relu");
  await page.keyboard.type("typed");
  await expect(playground.source).not.toContainText("typed");

  await playground.button("Edit as Relay").click();
  await playground.source.getByText("multiply").dblclick();
  await page.keyboard.insertText("subtract");
  expect(await playground.run()).toEqual([0, 2]);
  for (let step = 0; step < 2; step++) await playground.button("Undo the last change").click();
  await expect(playground.source).toContainText("rectify");
  expect(await playground.run()).toEqual([2, 3]);

  await playground.paste(playground.source, SCALED);
  await expect(playground.ir).toContainText("multiply(%x, 3f");
  await playground.expectDrafts(["multiply, nn.relu", "gain.onnx"]);
});

test("open sizes are asked for, and only sizes that are in use are shown", async ({ playground, page }) => {
  const shape = page.getByRole("textbox", { name: "Shape of x" });
  await playground.drop(file("batch.onnx", gainModel(["batch", 2])));
  await expect(shape).toHaveValue("1, 2");
  await playground.drop(file("rows.onnx", gainModel([1, "rows", 2])));
  await expect(shape).toHaveAttribute("placeholder", "1, ?, 2");
  await expect(shape).toHaveValue("");
  await shape.fill("1x3x2");
  await shape.press("Enter");
  await expect(playground.ir).toContainText("Tensor[(1, 3, 2), float32]");
  await shape.fill("1, many, 2");
  expect(await playground.run()).toHaveLength(6);
  await expect(playground.notices).toContainText("many is not a size");
  await expect(shape).toHaveValue("1, 3, 2");
});

test("data files come beside the model, or after it", async ({ playground, page }) => {
  const [model, data] = [file("split.onnx", gainModel([1, 2], "data/gain.bin")), file("gain.bin", GAIN)];
  const input = file("x.npy", npy([1, -1], [1, 2]));
  await playground.drop(data, input, model);
  expect(await playground.run()).toEqual([2, 3]);

  await playground.drop(model);
  await expect(page.getByRole("region", { name: "What the model leaves open" })).toContainText(
    "data/gain.bin",
  );
  await playground.upload(playground.button("Add data files…"), data);
  await playground.drop(input);
  expect(await playground.run()).toEqual([2, 3]);
  await expect(playground.button("Add data files…")).toBeHidden();
});

test("a draft, a link, an iframe and a repro file keep the model, its sizes and its data", async ({
  playground,
  page,
  browser,
}) => {
  await playground.drop(file("split.onnx", gainModel(["batch", 2], "gain.bin")), file("gain.bin", GAIN));
  await page.getByRole("textbox", { name: "Shape of x" }).fill("2, 2");
  await playground.typeValues("x", "1, -1, 2, -2");
  async function expectWhole(opened: Playground) {
    await expect(opened.source).toContainText("rectify");
    await opened.button("Run").click();
    await expect(opened.results.getByRole("cell")).toHaveText(["2", "3", "4", "6"]);
  }
  await expectWhole(playground);
  await page.reload();
  await expectWhole(playground);

  const repro = await playground.download(() =>
    playground.choose("More ways to export", "Download repro file"),
  );
  const link = await playground.share();
  const context = await browser.newContext();
  const other = await Playground.open(await context.newPage(), link);
  await expectWhole(other);
  await other.load(SCALED);
  await other.drop(repro);
  await expectWhole(other);
  await expectWhole(await Playground.open(other.page, link.replace("#", "embed.html#")));
  await context.close();
});

test("a model of the gallery comes back after a reload", async ({ playground, page }) => {
  await playground.choose("Examples", "A TFLite model in int8");
  await expect(playground.source).toContainText("FULLY_CONNECTED");
  const numbers = await playground.run();
  await page.reload();
  expect(await playground.run()).toEqual(numbers);
  await playground.expectDrafts([]);
});

test("a damaged model is refused, and the open document stays", async ({ playground }) => {
  await playground.load(SCALED);
  await playground.drop(file("cut.onnx", gainModel([1, 2]).subarray(0, 40)));
  await expect(playground.notices.getByRole("alert")).toContainText(/cut\.onnx: .*ONNX/);
  await expect(playground.source).toContainText("multiply");
});
