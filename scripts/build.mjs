// Builds the wasm into pkg/wasm, Python into dist/python, and the site into dist.
//   --dev        a debug build, without wasm-opt, and with all its code in the core
//   --wasm-only  skip the site
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { fail, installNpmPackages, installWasmTools, outputOf, ROOT, run, WASM_TARGET } from "./setup.mjs";

const OUT = "pkg/wasm";
const MODULE = `${OUT}/relay_bg.wasm`;
/** What the site loads in place of the whole module. */
const PARTS = `${OUT}/parts`;
const WASM_OPT = [
  "-O2",
  // A browser compiles a function whole at its first call, and again when a loop in it gets hot.
  "--one-caller-inline-max-function-size=60",
  // By name, similar functions are neighbours, and compress better.
  "--reorder-functions-by-name",
  // Keeps the names, by which the module is cut.
  "--debuginfo",
];

/** The importers and the bridge to Python, which Relay text does not need. @param {string} name */
const isDeferred = (name) =>
  /^<?relay_playground[^:]*::(bridge|frontend::(onnx|tflite|torch))::(?!.*recognise)/.test(name);

const EMPTY_MODULE = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]);

/** Nearly all of Rust's library asks to be inlined, and LLVM's default of 325 grants that even when it optimises for size. */
const RUSTC_RELEASE = ["--features", "own-heap", "--", "-C", "llvm-args=-inlinehint-threshold=60"];

const { values: flags } = parseArgs({
  options: { dev: { type: "boolean" }, "wasm-only": { type: "boolean" } },
});

/** Returns the path of the module. The manifest says rlib, which spares native builds a shared library. */
function compile() {
  const profile = flags.dev ? "dev" : "release";
  const build = ["rustc", "--lib", "--crate-type", "cdylib", "--target", WASM_TARGET, "--profile", profile];
  const more = flags.dev ? [] : RUSTC_RELEASE;
  const log =
    outputOf("cargo", ...build, "--message-format=json-render-diagnostics", ...more) ?? fail("cargo failed");
  /** @type {string[]} */
  const files = log.split("\n").flatMap((line) => JSON.parse(line).filenames ?? []);
  return files.findLast((file) => file.endsWith(".wasm")) ?? fail("cargo built no wasm");
}

/** @param {string} name @param {(text: string) => string} change */
function edit(name, change) {
  const path = join(ROOT, OUT, name);
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** wasm-bindgen's glue holds one instance for good. As the body of a function, it holds one per call, and can be
 * given the imports from the deferred module. */
function makeGlueRepeatable() {
  edit("relay.js", (glue) => {
    const declaration = /^export ((?:class|function) (\w+))/gm;
    const names = [...glue.matchAll(declaration)].map((match) => match[2]);
    const body = glue
      .replace(declaration, "$1")
      .replace(/^export \{.*\};?$/m, "")
      .replace('"./relay_bg.js": import0,', "$& deferred,");
    if (/^(export|import) /m.test(body) || !body.includes("import0, deferred,"))
      fail("wasm-bindgen's output has changed; update scripts/build.mjs");
    return `export function createBindings(deferred) {\n${body}\nreturn { ${names.join(", ")}, default: __wbg_init };\n}\n`;
  });
  const factory =
    'export function createBindings(deferred: object): Omit<typeof import("./relay.js"), "createBindings" | "initSync">;';
  edit("relay.d.ts", (types) => `${types}\n${factory}\n`);
}

/** @param {{ core: Uint8Array, deferred: Uint8Array }} parts */
function writeParts({ core, deferred }) {
  mkdirSync(join(ROOT, PARTS), { recursive: true });
  writeFileSync(join(ROOT, PARTS, "core.wasm"), core);
  writeFileSync(join(ROOT, PARTS, "deferred.wasm"), deferred);
}

async function optimizeAndSplit() {
  run("wasm-opt", ...WASM_OPT, MODULE, "-o", MODULE);
  // Binaryen may have been installed only just now.
  const { split } = await import("./split.mjs");
  const { whole, ...parts } = split(readFileSync(join(ROOT, MODULE)), isDeferred);
  writeFileSync(join(ROOT, MODULE), whole);
  writeParts(parts);
}

/** @param {string} compiled */
async function finish(compiled) {
  run(
    "wasm-bindgen",
    compiled,
    "--target",
    "web",
    "--omit-default-module-path",
    "--out-dir",
    OUT,
    "--out-name",
    "relay",
  );
  makeGlueRepeatable();
  if (flags.dev) writeParts({ core: readFileSync(join(ROOT, MODULE)), deferred: EMPTY_MODULE });
  else await optimizeAndSplit();
}

/** wasm-opt is slow, so a build that has nothing new to give it stops here. @param {string} compiled */
async function finishIfChanged(compiled) {
  const stampFile = join(ROOT, OUT, "stamp");
  const hash = createHash("sha256");
  for (const input of [compiled, "scripts/build.mjs", "scripts/split.mjs"])
    hash.update(readFileSync(resolve(ROOT, input)));
  const stamp = hash.digest("hex");
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return;
  rmSync(stampFile, { force: true });
  await finish(compiled);
  writeFileSync(stampFile, stamp);
}

installNpmPackages();
installWasmTools();
await finishIfChanged(compile());
// Without a bundler, each level of imports would cost a browser one more round trip.
run("rolldown", "pkg/index.js", "--file", "pkg/entry.js", "--log-level", "warn");
// Vite empties dist, and then brings Python back itself.
if (flags["wasm-only"]) run("node", "scripts/python.mjs");
else run("vite", "build");
