// Times generated layers and networks in Chromium, and checks that the wasm's memory stays flat.
// Needs `npm run build`. Exits 1 if the memory grows.
//   --match REGEX  only these models
//   --runs N       timed runs of each, of which the least counts
import { parseArgs } from "node:util";
import { chromium } from "@playwright/test";
import { findChromium } from "../scripts/chromium.mjs";
import { openPackagePage } from "../scripts/package-page.mjs";
import { MODELS } from "./models.mjs";

const MEMORY = { model: "ResNet-18 uint8", runs: 200 };

const { values: flags } = parseArgs({
  options: { match: { type: "string", default: "" }, runs: { type: "string", default: "20" } },
});

/** Runs in the page, on a fresh instance. Gives the least time, and the memory before and after the timed runs. */
async function measure({ source, passes = [], runs }) {
  // Long enough for V8 to replace its baseline code.
  const WARM_UP_MS = 500;
  const { start, using } = await import("/pkg/bindings.js");
  const { wasm, memory } = await start(await WebAssembly.compileStreaming(fetch("/pkg/wasm/relay_bg.wasm")));
  const program = using(new wasm.Session(source, {}), (session) => {
    session.requirePasses(passes);
    return new wasm.Program(session, "simd");
  });
  const megabytes = () => Math.round(memory.buffer.byteLength / 1e6);
  const time = () => {
    const before = performance.now();
    program.run([]);
    return performance.now() - before;
  };
  time();
  for (let spent = 0; spent < WARM_UP_MS; ) spent += time();
  const before = megabytes();
  return { ms: Math.min(...Array.from({ length: runs }, time)), before, after: megabytes() };
}

async function inFreshPage(browser, model, runs) {
  const page = await browser.newPage();
  await openPackagePage(page);
  const result = await page.evaluate(measure, { ...model, runs });
  await page.close();
  return result;
}

const browser = await chromium.launch({ executablePath: findChromium() });
console.log(`Chromium ${browser.version()}, least of ${flags.runs} runs`);
const names = Object.keys(MODELS).filter((name) => new RegExp(flags.match).test(name));
for (const name of names) {
  const model = MODELS[name]();
  const { ms, after } = await inFreshPage(browser, model, Number(flags.runs));
  const rate = model.macs ? `${(model.macs / ms / 1e6).toFixed(1)} GMAC/s` : "";
  console.log(
    `${name.padEnd(50)}${ms.toFixed(2).padStart(8)} ms${rate.padStart(15)}${`${after} MB`.padStart(9)}`,
  );
}
if (names.includes(MEMORY.model)) {
  const { before, after } = await inFreshPage(browser, MODELS[MEMORY.model](), MEMORY.runs);
  console.log(`${MEMORY.model}: ${before} MB of wasm memory before ${MEMORY.runs} runs, ${after} MB after`);
  if (after > before) process.exitCode = 1;
}
await browser.close();
