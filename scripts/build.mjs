// Builds the wasm into pkg/wasm, then the site into dist.
//   --dev        a debug build, without wasm-opt
//   --wasm-only  skip the site
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fail, installNpmPackages, installWasmTools, outputOf, ROOT, run, WASM_TARGET } from "./setup.mjs";

const OUT = "pkg/wasm";

const { values: flags } = parseArgs({
  options: { dev: { type: "boolean" }, "wasm-only": { type: "boolean" } },
});

/** Returns the path of the module. The manifest says rlib, which spares native builds a shared library. */
function compile() {
  const profile = flags.dev ? "dev" : "release";
  const build = ["rustc", "--lib", "--crate-type", "cdylib", "--target", WASM_TARGET, "--profile", profile];
  const log = outputOf("cargo", ...build, "--message-format=json-render-diagnostics") ?? fail("cargo failed");
  /** @type {string[]} */
  const files = log.split("\n").flatMap((line) => JSON.parse(line).filenames ?? []);
  return files.findLast((file) => file.endsWith(".wasm")) ?? fail("cargo built no wasm");
}

/** @param {string} name @param {(text: string) => string} change */
function edit(name, change) {
  const path = join(ROOT, OUT, name);
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

/** wasm-bindgen's glue holds one instance for good. As the body of a function, it holds one per call. */
function makeGlueRepeatable() {
  edit("relay.js", (glue) => {
    const declaration = /^export ((?:class|function) (\w+))/gm;
    const names = [...glue.matchAll(declaration)].map((match) => match[2]);
    const body = glue.replace(declaration, "$1").replace(/^export \{.*\};?$/m, "");
    if (/^(export|import) /m.test(body)) fail("wasm-bindgen's output has changed; update scripts/build.mjs");
    return `export function createBindings() {\n${body}\nreturn { ${names.join(", ")}, default: __wbg_init };\n}\n`;
  });
  const factory =
    'export function createBindings(): Omit<typeof import("./relay.js"), "createBindings" | "initSync">;';
  edit("relay.d.ts", (types) => `${types}\n${factory}\n`);
}

if (!flags.dev || !flags["wasm-only"]) installNpmPackages();
installWasmTools();
const names = flags.dev ? [] : ["--remove-name-section", "--remove-producers-section"];
const output = ["--target", "web", "--omit-default-module-path", "--out-dir", OUT, "--out-name", "relay"];
run("wasm-bindgen", compile(), ...output, ...names);
makeGlueRepeatable();
if (!flags.dev) run("wasm-opt", "-O2", `${OUT}/relay_bg.wasm`, "-o", `${OUT}/relay_bg.wasm`);
if (!flags["wasm-only"]) run("vite", "build");
