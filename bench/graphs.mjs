// Programs of a given number of calls, in six shapes. Their operators give most passes something to do.

const TYPE = "Tensor[(1, 2, 2, 2), float32]";
const WEIGHT = "meta[relay.Constant][0] /* ty=Tensor[(2, 2, 1, 1), float32] */";

const quantize = (x) => `qnn.quantize(${x}, 0.1f, 0, out_dtype="int8")`;
const dequantize = (x) => `qnn.dequantize(${x}, 0.1f, 0)`;

/** Each takes and gives `TYPE`, but for the quantized value between the last three. */
const STEPS = [
  (x) => `nn.conv2d(${x}, ${WEIGHT}, channels=2, kernel_size=[1, 1])`,
  (x) => `multiply(${x}, 0.5f)`,
  (x) => `add(${x}, 1f)`,
  (x) => `nn.relu(${x})`,
  (x) => `reshape(${x}, newshape=[1, 2, 2, 2])`,
  (x) => `tanh(${x})`,
  (x) => `nn.max_pool2d(${x}, pool_size=[1, 1])`,
  quantize,
  (x) => `copy(${x})`,
  dequantize,
];
const FLOAT_STEPS = STEPS.slice(0, -3);

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
const pick = (steps, index) => steps[index % steps.length];
const main = (body, result) => `def @main(%x: ${TYPE}) {\n${body}\n${result}\n}\n`;

function chain(calls, name, keyword) {
  const link = (i) => `${keyword}${name(i)} = ${pick(STEPS, i)(i ? name(i - 1) : "%x")};`;
  return main(lines(calls, link), name(calls - 1));
}

function diamond(index) {
  const [top, first] = [index ? `%${3 * index - 1}` : "%x", 3 * index];
  const left = `%${first} = ${pick(FLOAT_STEPS, index)(top)};`;
  return `${left}\n%${first + 1} = sigmoid(${top});\n%${first + 2} = multiply(%${first}, %${first + 1});`;
}

export const SHAPES = {
  chain: (calls) => chain(calls, (i) => `%${i}`, ""),
  let: (calls) => chain(calls, (i) => `%v${i}`, "let "),
  tuple: (calls) =>
    main(
      lines(calls, (i) => `%${i} = ${pick(FLOAT_STEPS, i)("%x")};`),
      `(${lines(calls, (i) => `%${i},`)})`,
    ),
  diamonds(calls) {
    const count = Math.floor(calls / 3);
    return main(lines(count, diamond), `%${3 * count - 1}`);
  },
  /** One tuple whose fields are used one by one. */
  split(calls) {
    const repeated = `%all = repeat(%x, repeats=${calls}, axis=0);`;
    const parts = `%parts = split(%all, indices_or_sections=${calls});`;
    const uses = lines(calls, (i) => `%${i} = ${pick(FLOAT_STEPS, i)(`%parts.${i}`)};`);
    return main(`${repeated}\n${parts}\n${uses}`, `concatenate((${lines(calls, (i) => `%${i},`)}))`);
  },
  /** A fake-quantized chain that is quantized after each of its links. */
  taps(calls) {
    const count = Math.floor(calls / 2);
    const link = (i) => `%${i + 1} = transpose(%${i}, axes=[0, 1, 3, 2]);`;
    const taps = lines(count, (i) => `${quantize(`%${i + 1}`)},`);
    return main(`%0 = ${dequantize(quantize("%x"))};\n${lines(count, link)}`, `(${taps})`);
  },
};
