import { expect, file, test } from "./support/playground";
import { ENDLESS, npy, SCALED, safetensors, tvmParams, WITH_STAND_IN } from "./support/programs";

test("takes a seeded sample with a range, or typed values", async ({ playground, page }) => {
  await playground.load(SCALED);
  await playground.tab("Inputs");
  await page.getByLabel("Highest value").fill("11");
  await page.getByLabel("Lowest value").fill("10");
  const sampled = await playground.run();
  expect(sampled.filter((value) => value >= 30 && value <= 33)).toHaveLength(4);
  await playground.tab("Inputs");
  await page.getByLabel("Seed").fill("7");
  expect(await playground.run()).not.toEqual(sampled);

  await playground.tab("Inputs");
  await page.getByLabel("Kind of data").selectOption("Values");
  await page.getByRole("textbox", { name: "Values" }).fill("1, 2");
  await expect(playground.results).toContainText("needs 4 values, not 2");
  await page.getByRole("textbox", { name: "Values" }).fill("[1, -2, 0.5, 4]");
  expect(await playground.run()).toEqual([3, 0, 1.5, 12]);
});

test("loads .npy, .safetensors and its own .npz, and names both types of a misfit", async ({
  playground,
}) => {
  await playground.load(SCALED);
  await playground.drop(file("wrong.npy", npy([1, 2, 3, 4], [2, 2])));
  await expect(playground.notices).toContainText(
    "x: expected Tensor[(4), float32], but the data is Tensor[(2, 2), float32]",
  );
  await playground.upload(playground.button("File…"), file("any.npy", npy([1, 2, 3, 4])));
  await expect(playground.notices).toContainText("Loaded x");
  expect(await playground.run()).toEqual([3, 6, 9, 12]);

  const outputs = await playground.download(() => playground.button("Download .npz").click());
  await playground.tab("Inputs");
  await playground.upload(playground.button("File…"), outputs);
  await expect(playground.notices).toContainText("outputs.npz");
  expect(await playground.run()).toEqual([9, 18, 27, 36]);

  await playground.drop(file("inputs.safetensors", safetensors({ x: [0, 0, 1, 1] })));
  await expect(playground.notices).toContainText("Loaded x from inputs.safetensors");
  expect(await playground.run()).toEqual([0, 0, 3, 3]);
});

test("takes an image", async ({ playground, page }) => {
  await playground.load("def @main(%image: Tensor[(1, 3, 8, 8), float32]) { mean(%image, axis=[0, 2, 3]) }");
  const png = await page.evaluate(() => {
    const canvas = document.createElement("canvas");
    const context = Object.assign(canvas.getContext("2d") as CanvasRenderingContext2D, {
      fillStyle: "#ff0033",
    });
    context.fillRect(0, 0, canvas.width, canvas.height);
    return canvas.toDataURL().split(",")[1] ?? "";
  });
  await playground.tab("Inputs");
  await playground.upload(
    playground.button("File…"),
    file("red.png", Buffer.from(png, "base64"), "image/png"),
  );
  await expect(playground.notices).toContainText("Loaded image");
  expect(await playground.run()).toEqual([1, 0, 0.2]);
});

test("marks stand-ins until the real weights are given", async ({ playground }) => {
  await playground.load(WITH_STAND_IN);
  await playground.run();
  await expect(playground.results).toContainText("Stand-in constants");
  await playground.tab("Inputs");
  await playground.upload(playground.button("File…").last(), file("bias.npy", npy([1, 2, 3, 4])));
  await expect(playground.notices).toContainText("Loaded meta[relay.Constant][0]");
  await playground.run();
  await expect(playground.results).not.toContainText("Stand-in");
});

test("binds TVM's .params to parameters", async ({ playground }) => {
  await playground.load(SCALED);
  await playground.drop(file("model.params", tvmParams("x", [1, 1, 2, 2])));
  await expect(playground.ir).toContainText("def @main()");
  expect(await playground.run()).toEqual([3, 3, 6, 6]);
});

test("gives a TorchScript graph its state dict", async ({ playground }) => {
  await playground.load(`graph(%self : __torch__.Net, %x : Float(3, strides=[1], requires_grad=0, device=cpu)):
  %gain : Float(3, strides=[1], requires_grad=0, device=cpu) = prim::GetAttr[name="gain"](%self)
  %y : Float(3, strides=[1], requires_grad=0, device=cpu) = aten::mul(%x, %gain)
  return (%y)`);
  await playground.run();
  await expect(playground.results).toContainText("Stand-in constants");
  await playground.drop(file("x.npy", npy([1, 2, 3])));
  await expect(playground.notices).toContainText("Loaded x");
  await playground.drop(file("state.safetensors", safetensors({ gain: [2, 2, 10] })));
  await expect(playground.notices).toContainText("Loaded gain");
  expect(await playground.run()).toEqual([2, 4, 30]);
});

test("shows an intermediate value as numbers, statistics, a histogram and a heat map", async ({
  playground,
}) => {
  await playground.load(SCALED);
  await playground.drop(file("x.npy", npy([-1, 0, 1, 4])));
  await expect(playground.notices).toContainText("Loaded x");
  await playground.ir.locator(".line", { hasText: "multiply" }).click();
  await playground.button("Show value").click();
  const value = playground.results.getByRole("article", { name: "value of multiply" });
  await expect(value.getByRole("cell")).toHaveText(["-3", "0", "3", "12"]);
  await expect(value).toContainText("min -3 max 12 at [3] mean 3 std 5.612 zeros 25%");
  await value.getByRole("button", { name: "Histogram" }).click();
  await expect(value.getByRole("img", { name: "Histogram from -3 to 12" })).toBeVisible();
  await value.getByRole("button", { name: "Heat map" }).click();
  await value.getByRole("img", { name: "Heat map" }).hover({ position: { x: 2, y: 2 } });
  await expect(value).toContainText("[0, 0] = -3");
});

test("says which kernel ran, and both back ends agree", async ({ playground, page }) => {
  const fast = await playground.run();
  await playground.tab("Profile");
  const convolution = playground.results
    .getByRole("row")
    .filter({ hasText: "qnn.conv2d", hasNotText: "copy" });
  await expect(convolution).toContainText("ms");
  await expect(convolution).not.toContainText("reference");
  await playground.tab("Outputs");
  await page.getByLabel("Back end").selectOption("Reference");
  expect(await playground.run()).toEqual(fast);
  await playground.tab("Profile");
  await expect(convolution).toContainText("reference");
});

test("shows progress of a program that never ends, and cancels it", async ({ playground }) => {
  await playground.load(ENDLESS);
  await playground.button("Run").click();
  await expect(playground.results).toContainText(/\d kernels/);
  await playground.button("Cancel").click();
  await expect(playground.results).toContainText("Cancelled");
  await playground.source.fill("def @main() { add(1, 2) }");
  expect(await playground.run()).toEqual([3]);
});
