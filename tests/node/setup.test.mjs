import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { ROOT } from "./helpers.mjs";

function onNode(version, code) {
  const script = `Object.defineProperty(process.versions, "node", { value: "${version}" }); ${code}`;
  return spawnSync(process.execPath, ["--input-type=module", "-e", script], { cwd: ROOT, encoding: "utf8" });
}

test("the build refuses a Node that its tools would, before it starts on Rust", () => {
  for (const version of ["18.20.0", "20.18.3", "21.7.0", "22.11.0"]) {
    const { status, stderr } = onNode(version, 'await import("./scripts/build.mjs");');
    assert.deepEqual(
      [status, stderr.split(";")[0]],
      [1, `error: the build needs Node 20.19, 22.12 or later, and this is ${version}`],
    );
  }
  for (const version of ["20.19.0", "22.12.0", "24.0.0"])
    assert.equal(onNode(version, '(await import("./scripts/setup.mjs")).installNpmPackages();').status, 0);
});
