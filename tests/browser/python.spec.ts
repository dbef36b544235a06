import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Page } from "@playwright/test";
import { exampleFile, expect, file, Playground, test } from "./support/playground";

test.describe.configure({ timeout: 180_000 });

const PROGRAM = "def @main(%x: Tensor[(3), int32]) { multiply(%x, add(2, 4)) }";

const BUILDER = `import numpy as np, tvm
from tvm import relay
x = relay.var("x", shape=(3,), dtype="int32")
five = relay.add(relay.const(2), relay.const(3))
y = relay.multiply(x, five)
mod = relay.transform.FoldConstant()(tvm.IRModule.from_expr(y))
print(relay.create_executor("graph", mod).evaluate()(np.array([1, 2, 3], "int32")))
`;

const output = (page: Page) => page.getByRole("region", { name: "Script output" });

async function enter(playground: Playground, script: string) {
  await playground.pasteOver(script);
  await expect(playground.page.getByRole("tab", { name: "Python" })).toBeVisible();
}

async function runScript(playground: Playground, script?: string) {
  if (script) await enter(playground, script);
  await playground.button("Run script").click();
  await expect(playground.button("Run script")).toBeDisabled();
  await expect(playground.button("Run script")).toBeEnabled({ timeout: 90_000 });
}

/** The requests, from now on, for Python's own files. */
function pythonRequests(page: Page) {
  const urls: string[] = [];
  page.context().on("request", (request) => /\/python\//.test(request.url()) && urls.push(request.url()));
  return urls;
}

test("a pasted script runs when asked, fills the panes, and its link opens without Python", async ({
  playground,
  page,
  browser,
}) => {
  const requests = pythonRequests(page);
  await page.reload();
  await enter(playground, BUILDER);
  await expect(playground.source.locator(".tok-keyword").first()).toHaveText("import");
  await playground.run();
  expect(requests).toEqual([]);

  await runScript(playground);
  await expect(output(page)).toContainText("[ 5 10 15]");
  await expect(playground.stages).toContainText(["Source", /FoldConstant/]);
  expect(await playground.run()).toEqual([5, 10, 15]);
  await playground.ir.locator(".line", { hasText: "multiply(" }).click();
  await expect(playground.source.locator(".lit")).toHaveText(["y = relay.multiply(x, five)"]);
  await playground.stages.first().click();
  await playground.source.getByText("five = ").click();
  await expect(playground.ir.locator(".line.lit")).toContainText(["add(2"]);

  const link = await playground.share();
  const other = await browser.newPage();
  const otherRequests = pythonRequests(other);
  const opened = await Playground.open(other, link);
  await expect(opened.source).toContainText("relay.multiply");
  expect(await opened.run()).toEqual([5, 10, 15]);
  await other.goto(link.replace("#", "embed.html#"));
  await opened.button("Run").click();
  await expect(opened.results).toContainText("15");
  await expect(other.getByRole("group")).toContainText("relay.multiply");
  expect(otherRequests).toEqual([]);
  await other.close();

  await page.keyboard.press("ControlOrMeta+Z");
  await expect(playground.ir).toContainText("nn.max_pool2d");
  await page.reload();
  await expect(playground.source).toContainText("relay.multiply");
  await expect(output(page)).toHaveCount(0);
});

test("a traceback points into the editor, and what was built is shown", async ({ playground, page }) => {
  await runScript(playground, `${BUILDER}print(undefined)\n`);
  await expect(output(page).getByRole("alert")).toContainText("NameError");
  await expect(playground.source.locator(".cm-lintRange-error").first()).toContainText("print");
  await expect(playground.ir).toContainText(/multiply\(%\w+, 5/);
  await output(page).getByRole("button", { name: "line 8" }).click();
  await expect(playground.source).toBeFocused();
  await page.keyboard.type("undefined = 42; ");
  await runScript(playground);
  await expect(output(page)).toContainText("42");
  await expect(output(page).getByRole("alert")).toHaveCount(0);
});

test("a script of passes acts on the open program", async ({ playground, page }) => {
  await playground.load(PROGRAM, ["FuseOps"]);
  const passes = "mod = relay.transform.SimplifyExpr()(relay.transform.FoldConstant()(mod))";
  await playground.paste(playground.source, passes);
  await expect(playground.source).toHaveText(passes);
  await expect(playground.stages).toHaveText(["Source", /FuseOps/]);
  for (const _ of ["once", "again"]) {
    await runScript(playground);
    await expect(playground.stages).toHaveText(["Source", /FoldConstant/, /SimplifyExpr/]);
  }
  await page.getByRole("tab", { name: "Relay" }).click();
  await expect(playground.source).toHaveText(PROGRAM);
});

test("a program that is pasted over a script takes its place, and typed Python is offered too", async ({
  playground,
  page,
}) => {
  await enter(playground, BUILDER);
  await playground.pasteOver(PROGRAM);
  await expect(playground.ir).toContainText("multiply(%x, 6");
  await expect(playground.button("Run script")).toHaveCount(0);
  await playground.choose("Drafts", "New draft");
  await playground.source.pressSequentially("print(6 * 7)");
  await playground.button("Run script").click();
  await expect(output(page)).toContainText("42", { timeout: 90_000 });
});

test("a script reads the files that are dropped with it and after it", async ({ playground, page }) => {
  const script = `import onnx
from tvm import relay
mod, params = relay.frontend.from_onnx(onnx.load("small.onnx"))
print(open("later.txt").read())`;
  await playground.drop(exampleFile("small.onnx"), file("bug.py", script));
  await expect(playground.source).toContainText("from_onnx");
  await playground.drop(file("later.txt", "came later"));
  await runScript(playground);
  await expect(output(page)).toContainText("came later");
  await expect(playground.ir).toContainText("qnn.dequantize");
});

test("the gallery's rewrite is a stage that verify finds wrong, without Python", async ({
  playground,
  page,
}) => {
  const requests = pythonRequests(page);
  await playground.choose("Examples", "Python: a rewrite with a bug");
  await playground.button("Verify passes").click();
  await expect(playground.results).toContainText("wrong");
  await playground.tab("Diff");
  await expect(playground.ir).toContainText("Compared with");
  await playground.tab("Graph");
  await expect(playground.ir.locator(".node").first()).toBeVisible();
  expect(requests).toEqual([]);
});

test("a script reaches neither the drafts nor a server", async ({ page, host }) => {
  // Not the fixture, which would count the requests that the policy stops.
  const playground = await Playground.open(page, host.url);
  const reached: string[] = [];
  const server = createServer((_, response) => response.end()).on("connection", () =>
    reached.push("a connection"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await playground.load(PROGRAM);
  await runScript(
    playground,
    `import urllib.request, pyodide.code, js
attempts = {
    "urllib": lambda: urllib.request.urlopen("http://127.0.0.1:${port}/", timeout=1),
    "fetch": lambda: js.fetch("http://127.0.0.1:${port}/"),
    "drafts": lambda: js.indexedDB.open("relay-playground"),
    "eval": lambda: pyodide.code.run_js("1"),
}
for name, attempt in attempts.items():
    try:
        attempt()
    except Exception:
        print(name, end=" ")
print("refused")`,
  );
  await expect(output(page)).toContainText("urllib fetch drafts eval refused");

  // The frame must hold even if a script gets at all of its worker's JavaScript.
  const worker = page.workers().find((worker) => worker.url().startsWith("blob:null"));
  const outcomes = await worker?.evaluate(async (url) => {
    const attempts = [
      () => indexedDB.open("relay-playground"),
      () => caches.keys(),
      () => Object.getPrototypeOf(Object.getPrototypeOf(self)).fetch.call(self, url, { mode: "no-cors" }),
      () => import(url),
      () =>
        new Promise((opened, failed) =>
          Object.assign(new WebSocket(url.replace("http", "ws")), { onopen: opened, onerror: failed }),
        ),
    ];
    const settled = await Promise.allSettled(attempts.map(async (attempt) => attempt()));
    return [self.origin, ...settled.map(({ status }) => status)];
  }, `http://127.0.0.1:${port}/`);
  expect(outcomes).toEqual(["null", ...Array(5).fill("rejected")]);
  expect(reached).toEqual([]);
  server.close();
});

test("an endless or a memory-hungry script leaves the page usable", async ({ playground, page }) => {
  await playground.load(PROGRAM);
  await enter(playground, "import itertools\nfor n in itertools.count(): print('line', n)");
  await playground.button("Run script").click();
  await expect(output(page)).toContainText("characters are left out", { timeout: 90_000 });
  expect(await playground.run()).toHaveLength(3);
  await output(page).getByRole("button", { name: "Cancel" }).click();
  await expect(output(page).getByRole("alert")).toHaveText("Cancelled.");

  await runScript(playground, "kept = []\nwhile True: kept.append(bytearray(2**28))");
  await expect(output(page).getByRole("alert")).toContainText("MemoryError");
  await runScript(playground, BUILDER);
  expect(await playground.run()).toEqual([5, 10, 15]);
});

test("the download shows its progress, can be cancelled, and is tried again after a failure", async ({
  playground,
  page,
}) => {
  await page.route("**/numpy.zip", () => {}, { times: 1 });
  await enter(playground, "print(6 * 7)");
  await playground.button("Run script").click();
  await expect(output(page)).toContainText(/Downloading Python: [\d.]+ MB of [\d.]+ MB/);
  await output(page).getByRole("button", { name: "Cancel" }).click();
  await page.route("**/numpy.zip", (route) => route.fulfill({ status: 503 }), { times: 1 });
  await playground.button("Run script").click();
  await expect(output(page)).toContainText(/Python could not be started.*503/);
  await runScript(playground);
  await expect(output(page)).toContainText("42");
});
