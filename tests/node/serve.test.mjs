import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { COMMAND, command, printedUrl, ROOT } from "./helpers.mjs";

const server = spawn(process.execPath, [COMMAND, "serve", "--port", "0"]);
after(() => server.kill());
const url = new URL(await printedUrl(server));

test("it serves the page and the wasm on loopback", async () => {
  assert.equal(url.hostname, "127.0.0.1");
  assert.match(await (await fetch(`${url}?query`)).text(), /<title>Relay Playground/);
  const wasm = readdirSync(join(ROOT, "dist"), { recursive: true }).find((file) => file.endsWith(".wasm"));
  assert.equal(
    (await fetch(new URL(wasm, url), { method: "HEAD" })).headers.get("Content-Type"),
    "application/wasm",
  );
});

test("it serves nothing outside the site", async () => {
  // `fetch` would tidy these paths before it sent them.
  for (const path of [
    "/../package.json",
    "/%2e%2e/package.json",
    "/..%2fpackage.json",
    "/%00",
    "/%",
    "/absent",
  ]) {
    const [response] = await once(get({ host: url.hostname, port: url.port, path }), "response");
    assert.equal(response.resume().statusCode, 404, path);
  }
  assert.equal((await fetch(url, { method: "POST" })).status, 405);
});

test("a port that is taken gets a message", () => {
  const { status, stderr } = command(["serve", "--port", url.port]);
  assert.deepEqual([status, stderr], [1, `error: cannot listen on port ${url.port}: it is in use\n`]);
});
