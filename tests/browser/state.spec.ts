/** The logic of documents and their data. These need no browser. */
import { expect, test } from "@playwright/test";
import { linkIn } from "../../www/state/address";
import { applyPatch, patchBetween } from "../../www/state/drafts/patch";
import { History } from "../../www/state/history";
import { readingsOf } from "../../www/tensors/readings";
import { parseValues, spellValues } from "../../www/tensors/values";
import { applySplice, spliceBetween } from "../../www/ui/splice";

test("a splice is the least that turns one text into another", () => {
  const long = "ab".repeat(100_000);
  expect(spliceBetween(`${long}x${long}`, `${long}yz${long}`)).toEqual({
    from: 200_000,
    to: 200_001,
    insert: "yz",
  });
  const texts = ["", "a", "aa", "aba", "😀", "😁", long];
  for (const old of texts)
    for (const text of texts) expect(applySplice(old, spliceBetween(old, text))).toBe(text);
});

test("typing in one place is one step, and an edit after Undo ends Redo", () => {
  const history = new History<{ source: string; passes: number }>();
  const states = [0, 0, 0, 1].map((passes, index) => ({
    source: "abc".slice(0, Math.min(index, 2)),
    passes,
  }));
  history.record(states[0], states[1], "source");
  history.record(states[1], states[2], "source");
  history.record(states[2], states[3]);
  expect(history.move("undo", states[3])).toEqual(states[2]);
  expect(history.move("undo", states[2])).toEqual(states[0]);
  expect(history.move("undo", states[0])).toBeUndefined();
  expect(history.move("redo", states[0])).toEqual(states[2]);
  history.record(states[2], states[1]);
  expect(history.move("redo", states[1])).toBeUndefined();
});

test("a patch is small after a small edit, and survives JSON", () => {
  const weights = Float32Array.from({ length: 100_000 }, (_, index) => index);
  const old = { source: "x".repeat(2_000_000), weights, gone: 1 };
  const now = {
    source: `y${old.source}`,
    weights,
    filled: new Float32Array(100_000).fill(Number.NaN),
    typed: { constructor: BigInt64Array.of(-1n, 2n ** 60n) },
    passes: [{ name: "FuseOps" }],
  };
  const json = JSON.stringify(patchBetween(old, now));
  expect(json.length).toBeLessThan(1000);
  expect(applyPatch(old, JSON.parse(json))).toEqual(now);
  expect(patchBetween(undefined, { weights })).toBeUndefined();
});

test("values are read as NumPy, PyTorch, TVM and Relay print them", () => {
  const read = (text: string, dtype = "float32", shape = [2]) =>
    spellValues(parseValues(text, { dtype, shape })).join();
  for (const text of [
    "1f, 2f",
    "[1.f16 2e0f64]",
    "tensor([1., 2.], device='cuda:0', grad_fn=<AddBackward0>)",
    "Parameter containing:\ntensor([1., 2.], requires_grad=True)",
    "np.array([[1],\n [2]], dtype=np.float32)",
    "[np.float32(1.0), np.float32(2.0)]",
    "<tvm.nd.NDArray shape=(2,), cpu(0)>\narray([1., 2.], dtype=float32)",
  ])
    expect(read(text), text).toBe("1,2");
  expect(read("−1i64, 0x1f", "int64")).toBe("-1,31");
  expect(read("[np.True_, False]", "bool")).toBe("1,0");
  expect(read("np.nan, -np.inf")).toBe("NaN,-Infinity");
  expect(() => read("np.zeros(2)")).toThrow("np.zeros is not a number");
  expect(() => read("tensor([1, ..., 2])")).toThrow("were not printed");
  expect(() => read("[[1, 2, 3], [4, 5, 6]]", "int8", [3, 2])).toThrow("has rows of 2, not 3");
});

test("a shape's likeliest reading as a picture", () => {
  const likeliest = (...shape: (number | null)[]) =>
    readingsOf(shape).map(({ name, channels, height, width }) => `${name} ${channels} ${height} ${width}`)[0];
  expect(likeliest(1, 3, 224, 224)).toBe("channels first 3 224 224");
  expect(likeliest(1, 4, 6, 3)).toBe("channels last 3 4 6");
  expect(likeliest(1, 3, 6, 4)).toBe("channels first 3 6 4");
  expect(likeliest(1, 4, 4, 1)).toBe("channels last 1 4 4");
  expect(likeliest(null, null, null, 3)).toBe("channels last 3 null null");
  expect(likeliest(1, 28, 28)).toBe("channels first 1 28 28");
  expect(likeliest(8, 28, 28)).toBe("grey 1 28 28");
  expect(likeliest(28, 36)).toBe("grey 1 28 36");
  for (const batch of [[], [1], [8], [64], [null], [1, 1]])
    expect(likeliest(...batch, 784)).toBe("flat grey 1 28 28");
  expect(likeliest(1, 3072)).toBe("flat, channels first 3 32 32");
  expect(likeliest(1, 10)).toBeUndefined();
});

test("a pasted link may stand in prose, but not in code", () => {
  expect(linkIn(" https://example.org/p/#v1.ab-\n  _c.end.\n")).toBe("#v1.ab-_c.end");
  expect(linkIn("> See [this](<https://example.org/#v1.ab\n> cd.end>), please")).toBe("#v1.abcd.end");
  expect(linkIn("Fixed in https://example.org/notes#v1.2, they say")).toBeUndefined();
  expect(linkIn("#v2.cut")).toBe("#v2.cut");
  expect(linkIn("// https://example.org/#v1.ab.end\ndef @main() { 1 }")).toBeUndefined();
  expect(linkIn('#[version = "0.0.5"]')).toBeUndefined();
});
