import { load } from "../../../pkg/index.js";

/** A dense layer whose `#[metadata]` holds about `megabytes` of text. */
export async function largeModel(megabytes: number): Promise<string> {
  const units = Math.ceil((megabytes * 0.75e6) / (4 * 1000));
  const source = `def @main(%x: Tensor[(1, 1000), float32]) {
    nn.dense(%x, reshape(sin(arange(0f, ${units * 1000}f, 1f, dtype="float32")), newshape=[${units}, 1000]), units=${units})
  }`;
  return (await load()).optimize(source, ["FoldConstant"]);
}
