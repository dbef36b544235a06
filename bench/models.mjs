// Generated layers and networks for bench/kernels.mjs. Weights are seeded stand-ins, or samples for inputs.

/** Writes a program line by line, and counts its multiply-adds. An image is `{ name, channels, side }`. */
class Net {
  lines = [];
  params = [];
  constants = 0;
  macs = 0;

  constructor({ batch = 1, layout = "NCHW" } = {}) {
    Object.assign(this, { batch, layout, axis: layout === "NCHW" ? 1 : 3 });
  }

  line(expr) {
    this.lines.push(`  %${this.lines.length} = ${expr};`);
    return `%${this.lines.length - 1}`;
  }

  param(shape, dtype, name = "p") {
    const full = `%${name}${this.params.length}`;
    this.params.push(`${full}: Tensor[(${shape.join(", ")}), ${dtype}]`);
    return full;
  }

  constant(shape, dtype) {
    return `meta[relay.Constant][${this.constants++}] /* ty=Tensor[(${shape.join(", ")}), ${dtype}] */`;
  }

  image(channels, side, dtype) {
    const shape = this.axis === 1 ? [channels, side, side] : [side, side, channels];
    return { name: this.param([this.batch, ...shape], dtype, "image"), channels, side };
  }

  /** The weight's shape, the attributes and the result's side. */
  geometry(x, channels, { kernel = 3, stride = 1, groups = 1, dilation = 1 }) {
    const [inputs, side, pad] = [x.channels / groups, Math.ceil(x.side / stride), dilation * (kernel >> 1)];
    this.macs += this.batch * side * side * channels * inputs * kernel * kernel;
    const [shape, order] =
      this.axis === 1
        ? [[channels, inputs, kernel, kernel], "OIHW"]
        : [[kernel, kernel, inputs, channels], "HWIO"];
    const attrs = [
      `strides=[${stride}, ${stride}], padding=[${pad}, ${pad}, ${pad}, ${pad}]`,
      `dilation=[${dilation}, ${dilation}], groups=${groups}, channels=${channels}`,
      `kernel_size=[${kernel}, ${kernel}], data_layout="${this.layout}", kernel_layout="${order}"`,
    ];
    return { shape, attrs: attrs.join(", "), side };
  }

  maxPool(x) {
    const window = `pool_size=[3, 3], strides=[2, 2], padding=[1, 1, 1, 1], layout="${this.layout}"`;
    return { ...x, name: this.line(`nn.max_pool2d(${x.name}, ${window})`), side: x.side / 2 };
  }

  finish(result) {
    const source = `def @main(${this.params.join(", ")}) {\n${this.lines.join("\n")}\n  ${result}\n}`;
    return { source, macs: this.macs };
  }
}

class Quantized extends Net {
  constructor({ dtype = "uint8", rounding = "UPWARD", weightZero = 0, ...options } = {}) {
    super(options);
    Object.assign(this, { dtype, rounding, weightZero, zero: dtype === "uint8" ? 120 : -8 });
  }

  requantize(sums, depth, axis) {
    const scale = (0.0123 / Math.sqrt(depth)).toPrecision(6);
    const attrs = `axis=${axis}, rounding="${this.rounding}", out_dtype="${this.dtype}"`;
    return this.line(`qnn.requantize(${sums}, ${scale}f, 0, 1f, ${this.zero}, ${attrs})`);
  }

  conv(x, channels, options = {}) {
    const { shape, attrs, side } = this.geometry(x, channels, options);
    const operands = `${x.name}, ${this.constant(shape, "int8")}, ${this.zero}, ${this.weightZero}, 1f, 1f`;
    const sums = this.line(`qnn.conv2d(${operands}, ${attrs}, out_dtype="int32")`);
    const biased = this.line(
      `nn.bias_add(${sums}, ${this.constant([channels], "int32")}, axis=${this.axis})`,
    );
    const depth = shape.reduce((a, b) => a * b) / channels;
    return { name: this.requantize(biased, depth, this.axis), channels, side };
  }

  relu(x) {
    return { ...x, name: this.line(`clip(${x.name}, a_min=${this.zero}f, a_max=${this.zero + 135}f)`) };
  }

  binary(op, a, b) {
    const scales = [0.071, 0.093, 0.113].map((scale) => `${scale}f, ${this.zero}`);
    return { ...a, name: this.line(`qnn.${op}(${a.name}, ${b.name}, ${scales.join(", ")})`) };
  }

  add(a, b) {
    return this.binary("add", a, b);
  }

  classify(x) {
    const wide = this.line(`cast(${x.name}, dtype="int32")`);
    const mean = this.line(
      `cast(nn.global_avg_pool2d(${wide}, layout="${this.layout}"), dtype="${this.dtype}")`,
    );
    const operands = `nn.batch_flatten(${mean}), ${this.constant([1000, x.channels], "int8")}, ${this.zero}, 0`;
    this.macs += this.batch * 1000 * x.channels;
    return this.requantize(`qnn.dense(${operands}, 1f, 1f, units=1000, out_dtype="int32")`, x.channels, 1);
  }
}

/** As a framework exports it: with batch_norm, and with weights as inputs unless `bound`. */
class Float extends Net {
  dtype = "float32";

  constructor({ bound = false, ...options } = {}) {
    super(options);
    this.bound = bound;
  }

  weights(shape, name) {
    return this.bound ? this.constant(shape, "float32") : this.param(shape, "float32", name);
  }

  conv(x, channels, options = {}) {
    const { shape, attrs, side } = this.geometry(x, channels, options);
    const sums = this.line(`nn.conv2d(${x.name}, ${this.weights(shape, "weight")}, ${attrs})`);
    const statistics = ["gamma", "beta", "mean", "var"].map((name) => this.weights([channels], name));
    const all = this.line(`nn.batch_norm(${sums}, ${statistics.join(", ")}, axis=${this.axis})`);
    return { name: this.line(`${all}.0`), channels, side };
  }

  relu(x) {
    return { ...x, name: this.line(`nn.relu(${x.name})`) };
  }

  add(a, b) {
    return { ...a, name: this.line(`add(${a.name}, ${b.name})`) };
  }

  classify(x) {
    const mean = this.line(`nn.batch_flatten(nn.global_avg_pool2d(${x.name}, layout="${this.layout}"))`);
    this.macs += this.batch * 1000 * x.channels;
    return `nn.dense(${mean}, ${this.weights([1000, x.channels], "weight")}, units=1000)`;
  }
}

function resnet18(net, side = 224) {
  let x = net.maxPool(net.relu(net.conv(net.image(3, side, net.dtype), 64, { kernel: 7, stride: 2 })));
  for (const channels of [64, 64, 128, 128, 256, 256, 512, 512]) {
    const stride = channels / x.channels;
    const main = net.conv(net.relu(net.conv(x, channels, { stride })), channels);
    x = net.relu(net.add(main, stride === 1 ? x : net.conv(x, channels, { kernel: 1, stride })));
  }
  return net.finish(net.classify(x));
}

/** Expansion, channels, repeats and stride. */
const INVERTED_BLOCKS = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

function mobilenetV2(net) {
  let x = net.relu(net.conv(net.image(3, 224, net.dtype), 32, { stride: 2 }));
  for (const [expansion, channels, repeats, stride] of INVERTED_BLOCKS) {
    for (let repeat = 0; repeat < repeats; repeat++) {
      const wide = expansion > 1 ? net.relu(net.conv(x, expansion * x.channels, { kernel: 1 })) : x;
      const mixed = net.conv(wide, wide.channels, { groups: wide.channels, stride: repeat ? 1 : stride });
      const narrow = net.conv(net.relu(mixed), channels, { kernel: 1 });
      x = repeat ? net.add(narrow, x) : narrow;
    }
  }
  return net.finish(net.classify(net.relu(net.conv(x, 1280, { kernel: 1 }))));
}

/** A layer's input and output are NHWC, so that its time is not that of transposing them. */
function layer(inputs, side, channels, options, Kind = Quantized) {
  const net = new Kind({ layout: "NHWC", bound: true });
  return net.finish(net.conv(net.image(inputs, side, net.dtype), channels, options).name);
}

function binary(op) {
  const net = new Quantized();
  return net.finish(net.binary(op, net.image(64, 56, "uint8"), net.image(64, 56, "uint8")).name);
}

function attention() {
  const net = new Quantized();
  const [queries, keys] = [0, 1].map(() => net.param([12, 128, 64], "uint8"));
  net.macs = 12 * 128 * 128 * 64;
  const attrs = 'out_dtype="int32", transpose_b=True';
  return net.finish(
    net.requantize(`qnn.batch_matmul(${queries}, ${keys}, 120, 120, 1f, 1f, ${attrs})`, 64, 2),
  );
}

/** Each gives `{ source, macs, passes? }`. */
export const MODELS = {
  "conv 3x3, 64 to 64 at 56": () => layer(64, 56, 64),
  "conv 3x3, 128 to 128 at 28": () => layer(128, 28, 128),
  "conv 3x3, 512 to 512 at 7": () => layer(512, 7, 512),
  "conv 3x3 stride 2, 64 to 128 at 56": () => layer(64, 56, 128, { stride: 2 }),
  "conv 3x3 dilation 2, 128 at 28": () => layer(128, 28, 128, { dilation: 2 }),
  "conv 3x3 in 32 groups, 128 at 56": () => layer(128, 56, 128, { groups: 32 }),
  "conv 7x7 stride 2, 3 to 64 at 224": () => layer(3, 224, 64, { kernel: 7, stride: 2 }),
  "conv 1x1, 96 to 576 at 14": () => layer(96, 14, 576, { kernel: 1 }),
  "depthwise 3x3, 144 at 56": () => layer(144, 56, 144, { groups: 144 }),
  "depthwise 5x5, 240 at 28": () => layer(240, 28, 240, { groups: 240, kernel: 5 }),
  "float32 conv 3x3, 64 to 64 at 56": () => layer(64, 56, 64, {}, Float),
  "qnn.batch_matmul, 12 x 128 x 64": attention,
  "qnn.add, 64 at 56": () => binary("add"),
  "qnn.mul, 64 at 56": () => binary("mul"),
  "ResNet-18 uint8": () => resnet18(new Quantized()),
  "ResNet-18 int8 NHWC TONEAREST, weight zero point": () =>
    resnet18(new Quantized({ dtype: "int8", layout: "NHWC", rounding: "TONEAREST", weightZero: 3 })),
  "ResNet-18 uint8, batch 4 at 128": () => resnet18(new Quantized({ batch: 4 }), 128),
  "ResNet-18 canonicalized and fused": () => ({
    ...resnet18(new Quantized()),
    passes: ["qnn.CanonicalizeOps", "FuseOps"],
  }),
  "ResNet-18 after Quantize": () => ({ ...resnet18(new Float({ bound: true })), passes: ["Quantize"] }),
  "ResNet-18 float32, weights as inputs": () => resnet18(new Float()),
  "MobileNetV2 uint8": () => mobilenetV2(new Quantized()),
  "MobileNetV2 float32, weights as inputs": () => mobilenetV2(new Float()),
};
