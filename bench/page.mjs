// The time from a keystroke in a 200-call program to the frame that shows its new IR, in Chromium.
import { chromium } from "@playwright/test";
import { serve } from "../pkg/command/serve.js";
import { findChromium } from "../scripts/chromium.mjs";
import { SHAPES } from "./graphs.mjs";

const CALLS = 200;
const EDITS = 21;

/** Runs in the page. Settles with the milliseconds from the next key to the first frame whose IR holds `text`. */
function timeNextKey(text) {
  const ir = document.querySelector('[aria-label="Rewritten IR"]');
  window.latency = new Promise((resolve) => {
    const watch = ({ timeStamp }) => {
      const check = () =>
        ir.textContent.includes(text)
          ? setTimeout(() => resolve(performance.now() - timeStamp))
          : requestAnimationFrame(check);
      requestAnimationFrame(check);
    };
    addEventListener("keydown", watch, { once: true, capture: true });
  });
}

const browser = await chromium.launch({ executablePath: findChromium() });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto(await serve(0));
const source = page.getByRole("textbox", { name: "Relay source" });
await source.fill(SHAPES.chain(CALLS));
await page.getByRole("region", { name: "Rewritten IR" }).getByText("tanh").first().waitFor();
await source.press("ControlOrMeta+Home");
await source.getByText("1f", { exact: true }).first().dblclick();
await page.keyboard.press("ArrowLeft");
await page.keyboard.press("ArrowRight");

const times = [];
for (let edit = 0; edit < EDITS; edit++) {
  const digit = String(2 + (edit % 8));
  await page.keyboard.press("Shift+ArrowLeft");
  await page.waitForTimeout(200);
  await page.evaluate(timeNextKey, `, ${digit}f`);
  await page.keyboard.press(digit);
  times.push(await page.evaluate(() => window.latency));
}
times.sort((a, b) => a - b);
const [least, median, most] = [0, EDITS >> 1, EDITS - 1].map((index) => times[index].toFixed(0));
console.log(`${CALLS} calls, two passes: median ${median} ms, from ${least} to ${most} ms`);
await browser.close();
process.exit();
