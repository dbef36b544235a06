/** The page as a user sees it, by role and name. */
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { type Host, startHost } from "./host";

export interface TestFile {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

export class Playground {
  readonly source: Locator;
  readonly ir: Locator;
  readonly results: Locator;
  readonly stages: Locator;
  readonly details: Locator;
  readonly notices: Locator;

  constructor(readonly page: Page) {
    this.source = page.getByRole("textbox", { name: "Relay source" });
    this.ir = page.getByRole("region", { name: "Rewritten IR" });
    this.results = page.getByRole("region", { name: "Results" });
    this.stages = page.getByRole("list", { name: "Stages" }).getByRole("listitem");
    this.details = page.getByRole("region", { name: "Selected pass" });
    this.notices = page.locator(".notices");
  }

  static async open(page: Page, url: string) {
    await page.goto(url);
    const playground = new Playground(page);
    await expect(playground.source).toBeVisible();
    return playground;
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  tab(name: string) {
    return this.page.getByRole("tab", { name }).click();
  }

  async choose(menu: string, item: string) {
    await this.button(menu).click();
    await this.page.getByRole("menuitem", { name: item }).first().click();
  }

  async addPass(text: string) {
    const picker = this.page.getByRole("combobox", { name: "Add a pass" });
    const count = await this.stages.count();
    await picker.fill(text);
    await picker.press("Enter");
    await expect(this.stages).toHaveCount(count + 1);
  }

  /** Starts a new draft with this source and these passes. */
  async load(source: string, passes: string[] = []) {
    await this.choose("Drafts", "New draft");
    await this.source.fill(source);
    for (const pass of passes) await this.addPass(pass);
  }

  async paste(target: Locator, text: string) {
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await target.press("ControlOrMeta+V");
  }

  async pasteOver(source: string) {
    await this.source.press("ControlOrMeta+A");
    await this.paste(this.source, source);
  }

  clipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** Runs, and gives the elements that are shown. */
  async run(): Promise<number[]> {
    await this.button("Run").click();
    await expect(this.results.getByRole("status")).toContainText("back end");
    const cells = await this.results.getByRole("cell").allTextContents();
    return cells.filter((cell) => cell !== "").map(Number);
  }

  async share(): Promise<string> {
    await this.button("Share").click();
    await expect(this.notices).toContainText("link copied");
    return this.page.url();
  }

  async upload(button: Locator, file: TestFile) {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), button.click()]);
    await chooser.setFiles(file);
  }

  async drop(...files: TestFile[]) {
    const dataTransfer = await this.page.evaluateHandle(
      async (files) => {
        const transfer = new DataTransfer();
        for (const { name, base64 } of files)
          transfer.items.add(new File([await (await fetch(`data:;base64,${base64}`)).blob()], name));
        return transfer;
      },
      files.map(({ name, buffer }) => ({ name, base64: buffer.toString("base64") })),
    );
    await this.source.dispatchEvent("drop", { dataTransfer });
  }

  /** Types before the first line. */
  async typeAtTop(text: string) {
    await this.source.press("ControlOrMeta+Home");
    await this.page.keyboard.type(text);
  }

  /** The row of an input or a weight under Inputs. */
  slot(name: string) {
    return this.results.getByRole("group", { name, exact: true });
  }

  async typeValues(name: string, text: string) {
    await this.tab("Inputs");
    const kind = this.slot(name).getByLabel("Kind of data");
    if ((await kind.inputValue()) !== "values") await kind.selectOption("Values");
    await this.slot(name).getByRole("textbox", { name: "Values" }).fill(text);
  }

  /** Waits until the menu lists these drafts, the newest first. */
  async expectDrafts(titles: (string | RegExp)[]) {
    await expect(async () => {
      await this.button("Drafts").click();
      try {
        await expect(this.page.locator(".draft .choice-title")).toHaveText(titles, { timeout: 2000 });
      } finally {
        await this.page.keyboard.press("Escape");
      }
    }).toPass({ timeout: 20_000 });
  }

  async download(action: () => Promise<unknown>): Promise<TestFile> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return file(download.suggestedFilename(), await readFile(await download.path()));
  }
}

export function file(
  name: string,
  content: string | Buffer,
  mimeType = "application/octet-stream",
): TestFile {
  return { name, mimeType, buffer: Buffer.from(content) };
}

/** A file of the gallery. */
export const exampleFile = (name: string) =>
  file(name, readFileSync(new URL(`../../../www/examples/${name}`, import.meta.url)));

/** Puts code before the worker's own, to make it fail in ways that no input should. */
export function sabotageWorker(page: Page, code: string) {
  return page.context().route("**/assets/main-*.js", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `${code};\n${await response.text()}` });
  });
}

/** Code for `sabotageWorker` that acts while a source with `marker` in it is compiled. */
export const whenCompiling = (marker: string, action: string) => `
  addEventListener("message", ({ data: { method, args } }) => {
    if (method === "compile" && args[0].load?.source.includes("${marker}")) {
      const { passes } = args[0];
      Object.defineProperty(args[0], "passes", { get() { ${action}; return passes; } });
    }
  })`;

/** Keeps every wasm response back until the function that it gives is called. */
export async function holdWasm(page: Page): Promise<() => void> {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.context().route("**/*.wasm", (route) => released.then(() => route.continue()));
  return release;
}

export const test = base.extend<{ playground: Playground }, { host: Host }>({
  host: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const host = await startHost();
      await use(host);
      host.close();
    },
    { scope: "worker" },
  ],
  /** Every test that uses it also checks that nothing throws, and that nothing is asked of another site. */
  playground: async ({ page, host }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error.stack)));
    page.on("dialog", (dialog) => problems.push(`a dialog opened: ${dialog.message()}`));
    page.on("request", (request) => {
      const url = request.url();
      if (/^https?:/.test(url) && !url.startsWith(host.url)) problems.push(`a request for ${url}`);
    });
    await use(await Playground.open(page, host.url));
    expect(problems).toEqual([]);
  },
});

export { expect };
