// The programs that the project holds: the gallery's, and those of the file tests.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runnerImport } from "vite";
import { ROOT } from "./helpers.mjs";

export const example = (file) => readFileSync(join(ROOT, "www/examples", file));
export const { EXAMPLES } = (await runnerImport(join(ROOT, "www/examples/gallery.ts"))).module;

/** The cases of tests/files, as src/file_tests.rs reads them. */
export function fileCases() {
  const folder = join(ROOT, "tests/files");
  const files = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(".relay"));
  const cases = files
    .sort()
    .flatMap((path) => readFileSync(join(folder, path), "utf8").split("// case:").slice(1));
  return cases.map((text) => ({
    source: text.slice(text.indexOf("\n"), text.indexOf("// expect:")),
    passes: [...text.matchAll(/^\/\/ pass: (.*)/gm)].map(([, pass]) => pass),
    target: text.match(/^\/\/ target: (.*)/m)?.[1],
  }));
}
