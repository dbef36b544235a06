import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const COMMAND = join(ROOT, "pkg/command/main.js");

export const ADD_THREE = `def @main(%x: Tensor[(2, 3), int16]) {
  %0 = add(1i16, 2i16);
  add(%x, %0)
}`;

export const ENDLESS = `def @spin(%n: int32) -> int32 { @spin(%n) }
def @main() { @spin(0) }`;

export const TORCH_GRAPH = `graph(%self : __torch__.Scale,
      %x : Short(2, 3, strides=[3, 1], requires_grad=0, device=cpu)):
  %matrix : Tensor = prim::GetAttr[name="matrix"](%self)
  %y : Short(2, 3, strides=[3, 1], requires_grad=0, device=cpu) = aten::mul(%x, %matrix)
  return (%y)`;

/** A folder that lasts as long as the test file. */
export const scratch = mkdtempSync(join(tmpdir(), "relay-playground-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function fixture(path) {
  return join(ROOT, "tests/fixtures", path);
}

/** Writes a file in `scratch`, and gives its name. */
export function write(name, content) {
  writeFileSync(join(scratch, name), content);
  return name;
}

/** Runs the command in `scratch`, with `input` on stdin. */
export function command(args, input = "", env = {}) {
  const options = { cwd: scratch, input, encoding: "utf8", maxBuffer: 1 << 28 };
  return spawnSync(process.execPath, [COMMAND, ...args], {
    ...options,
    env: { PATH: process.env.PATH, ...env },
  });
}

/** The URL that a starting `serve` prints. */
export async function printedUrl(server) {
  for await (const chunk of server.stdout) return String(chunk).trim();
  throw new Error("the server ended without a URL");
}
