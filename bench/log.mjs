// The time that it takes to open a PrintAfterAll log of relay.build on ResNet-50: 300 dumps, without metadata.
//   npm run bench:log -- [FILE]      also saves the log as FILE
import { readFileSync, writeFileSync } from "node:fs";
import { start } from "../pkg/bindings.js";

const DUMPS = 300;
const MOST_SECONDS = 5;

function resnet50() {
  const lines = [];
  let constants = 0;
  const call = (text) => `%${lines.push(`  %${lines.length} = ${text};`) - 1}`;
  const weight = (...shape) =>
    `meta[relay.Constant][${constants++}] /* ty=Tensor[(${shape.join(", ")}), float32] */`;
  function layer(x, inputs, channels, size, stride = 1) {
    const [padding, filter] = [Array(4).fill(size >> 1), weight(channels, inputs, size, size)];
    const attrs = `strides=[${stride}, ${stride}], padding=[${padding}], channels=${channels}, kernel_size=[${size}, ${size}]`;
    const sum = call(`nn.conv2d(${x}, ${filter}, ${attrs})`);
    return call(`${call(`nn.batch_norm(${sum}, ${[0, 0, 0, 0].map(() => weight(channels))})`)}.0`);
  }
  const relu = (x) => call(`nn.relu(${x})`);
  const stem = relu(layer("%image", 3, 64, 7, 2));
  let [x, inputs] = [
    call(`nn.max_pool2d(${stem}, pool_size=[3, 3], strides=[2, 2], padding=[1, 1, 1, 1])`),
    64,
  ];
  for (const [group, blocks] of [3, 4, 6, 3].entries()) {
    for (let block = 0; block < blocks; block++) {
      const [width, stride] = [64 << group, group > 0 && block === 0 ? 2 : 1];
      const narrow = relu(layer(relu(layer(x, inputs, width, 1)), width, width, 3, stride));
      const wide = layer(narrow, width, 4 * width, 1);
      x = relu(call(`add(${wide}, ${block ? x : layer(x, inputs, 4 * width, 1, stride)})`));
      inputs = 4 * width;
    }
  }
  const features = call(`nn.batch_flatten(${call(`nn.global_avg_pool2d(${x})`)})`);
  const result = `nn.bias_add(${call(`nn.dense(${features}, ${weight(1000, inputs)}, units=1000)`)}, ${weight(1000)})`;
  return `def @main(%image: Tensor[(1, 3, 224, 224), float32]) {\n${lines.join("\n")}\n  ${result}\n}\n`;
}

/** As in TVM, InferType runs before each pass, and again inside it, where the change first shows. */
function logOf(wasm) {
  const session = new wasm.Session(resnet50(), {});
  const { stages, failure } = session.setPasses(wasm.buildPasses(3, []));
  if (failure) throw new Error(failure.diagnostics[0].message);
  const dump = (pass, stage) =>
    `After Running Pass: The meta data of the pass - pass name: ${pass}, opt_level: 0, required passes: []\n\n` +
    session.text(stage, false, false).replace(/^#\[version.*\n| \/\* stand-in \*\//g, "");
  const dumps = [];
  for (const [stage, { pass }] of [...stages.entries()].slice(1)) {
    dumps.push(dump("InferType", stage - 1));
    while (dumps.length < (stage * DUMPS) / (stages.length - 1) - 1) dumps.push(dump("InferType", stage));
    dumps.push(dump(pass.split("(")[0], stage));
  }
  return { log: dumps.join("\n"), count: dumps.length, last: session.text(stages.length - 1, false, false) };
}

const binary = readFileSync(new URL("../pkg/wasm/relay_bg.wasm", import.meta.url));
const { log, count, last } = logOf((await start(WebAssembly.compile(binary))).wasm);
if (process.argv[2]) writeFileSync(process.argv[2], log);

// What the page asks of a fresh instance before it shows the last stage.
const { wasm, memory } = await start(WebAssembly.compile(binary));
const began = performance.now();
const { repro } = wasm.openFile(Buffer.from(log));
const session = new wasm.Session(repro.source, repro.setup);
session.summary();
const { stages } = session.setPasses([]);
const { text } = session.listing(stages.length - 1);
const seconds = (performance.now() - began) / 1000;

if (text !== last) throw new Error("the last stage is not the last dump");
const sizes = `${(log.length / 1e6).toFixed(1)} MB: ${stages.length} stages, ${(memory.buffer.byteLength / 1e6).toFixed(0)} MB of memory`;
console.log(`${count} dumps, ${sizes}, ${seconds.toFixed(2)} s${seconds < MOST_SECONDS ? "" : "  TOO SLOW"}`);
if (seconds >= MOST_SECONDS) process.exitCode = 1;
