// Times generated layers and networks in Chromium, or else the model files that are named. Needs `npm run build`.
// Exits 1 if the wasm memory of a quantized network or a file grows over 200 runs, or passes four times its weights
// plus 64 MB.
//   --match REGEX  only these models
//   --runs N       timed runs of each, of which the least counts
import { statSync } from "node:fs";
import { parseArgs } from "node:util";
import { chromium } from "@playwright/test";
import { findChromium } from "../scripts/chromium.mjs";
import { openPackagePage } from "../scripts/package-page.mjs";
import { MODELS, QUANTIZED_NETWORKS } from "./models.mjs";

const MEMORY = { runs: 200, timesWeights: 4, spareMegabytes: 64 };

const { values: flags, positionals: files } = parseArgs({
  allowPositionals: true,
  options: { match: { type: "string", default: "" }, runs: { type: "string", default: "20" } },
});

/** Runs in the page, on a fresh instance. Gives the least time, and the memory before and after the timed runs. */
async function measure({ source, passes = [], runs }) {
  // Long enough for V8 to replace its baseline code.
  const WARM_UP_MS = 500;
  const { start, using } = await import("/pkg/bindings.js");
  const { wasm, memory } = await start(await WebAssembly.compileStreaming(fetch("/pkg/wasm/relay_bg.wasm")));
  source ??= new Uint8Array(await (await fetch("/model")).arrayBuffer());
  const program = using(new wasm.Session(source, {}), (session) => {
    session.requirePasses(passes);
    return new wasm.Program(session, "simd");
  });
  const megabytes = () => memory.buffer.byteLength / 1e6;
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
  if (model.path) await page.route("**/model", (route) => route.fulfill({ path: model.path }));
  const result = await page.evaluate(measure, { ...model, runs });
  await page.close();
  return result;
}

async function checkMemory(browser, model) {
  const { before, after } = await inFreshPage(browser, model, MEMORY.runs);
  const bound = (MEMORY.timesWeights * model.bytes) / 1e6 + MEMORY.spareMegabytes;
  const [first, last, most] = [before, after, bound].map((megabytes) => `${megabytes.toFixed(1)} MB`);
  console.log(`  wasm memory: ${first} before ${MEMORY.runs} runs and ${last} after; the bound is ${most}`);
  if (after > before || after > bound) process.exitCode = 1;
}

const browser = await chromium.launch({ executablePath: findChromium() });
console.log(`Chromium ${browser.version()}, least of ${flags.runs} runs`);
const generated = Object.keys(MODELS).filter((name) => new RegExp(flags.match).test(name));
for (const name of files.length ? files : generated) {
  const model = files.length ? { path: name, bytes: statSync(name).size } : MODELS[name]();
  const { ms, after } = await inFreshPage(browser, model, Number(flags.runs));
  const rate = model.macs ? `${(model.macs / ms / 1e6).toFixed(1)} GMAC/s` : "";
  console.log(
    `${name.padEnd(50)}${ms.toFixed(2).padStart(8)} ms${rate.padStart(15)}${`${after.toFixed(0)} MB`.padStart(9)}`,
  );
  if (model.path || QUANTIZED_NETWORKS.includes(name)) await checkMemory(browser, model);
}
await browser.close();
