// Which source files import which, read from their text.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";

const ROOT = new URL("../../", import.meta.url);
export const read = (path) => readFileSync(new URL(path, ROOT), "utf8");
const exists = (path) => existsSync(new URL(path, ROOT));

function filesUnder(folder, wanted) {
  const paths = readdirSync(new URL(folder, ROOT), { recursive: true });
  return paths.map((path) => join(folder, path.replaceAll("\\", "/"))).filter((path) => wanted.test(path));
}

/** Without comments, strings and the tests at its end. */
function rustCode(path) {
  const [code] = read(path).split(/#\[cfg\((?:all\()?test\b.*\]\nmod \w+ \{/);
  return code.replace(/\/\/.*|r#"[\s\S]*?"#|'\\?"'|"(?:[^"\\]|\\[\s\S])*"/g, "");
}

/** `a::{b, c::d}` gives `a::b` and `a::c::d`. */
function expand(tree) {
  const group = /([\w:]*)\{([^{}]*)\}/;
  const spread = (_, head, items) => (items.match(/[^,]+/g) ?? []).map((item) => head + item).join();
  let flat = tree.replace(/ as \w+|\s/g, "");
  while (group.test(flat)) flat = flat.replace(group, spread);
  return flat.split(",");
}

const moduleOf = (file) => file.replace(/(\/mod|\/lib)?\.rs$/, "");
const fileOf = (module) => [`${module}.rs`, `${module}/mod.rs`, `${module}/lib.rs`].find(exists);
const REEXPORT = /^pub(?:\(\w+\))? use ([^;]+);/gm;
const reexports = (file) => [...rustCode(file).matchAll(REEXPORT)].flatMap(([, tree]) => expand(tree));

/** The file that defines what `path` names in `module`, through any `pub use`. */
function definingFile(module, path) {
  const [name, ...rest] = path.split("::");
  const step = { crate: "src", super: dirname(module), self: module }[name] ?? `${module}/${name}`;
  if (name && fileOf(step)) return definingFile(step, rest.join("::"));
  const passedOn = reexports(fileOf(module)).find((exported) => exported.endsWith(`::${name}`));
  return passedOn ? definingFile(module, passedOn) : fileOf(module);
}

/** To pass a name on with `pub use` is no import, but to use it as well is. */
export function rustImports() {
  const files = filesUnder("src", /\.rs$/).filter((path) => !/(tests|testing|fuzz)(\.rs|\/)/.test(path));
  const importsOf = (file) => {
    const code = rustCode(file).replace(REEXPORT, "");
    const trees = [...code.matchAll(/\buse ([^;]+);/g)].flatMap(([, tree]) => expand(tree));
    const inline = code.replace(/\buse [^;]+;/g, "").match(/\b\w+(::\w+)+/g) ?? [];
    const used = reexports(file).filter((path) => new RegExp(`\\b${path.match(/\w*$/)}\\b`).test(code));
    return [...new Set([...trees, ...inline, ...used])].map((path) => definingFile(moduleOf(file), path));
  };
  return new Map(files.map((file) => [file, new Set(importsOf(file))]));
}

export function scriptImports() {
  const files = ["www", "pkg"].flatMap((folder) =>
    filesUnder(folder, /^(?!pkg\/(wasm|entry)).*\.(js|tsx?)$/),
  );
  const importsOf = (file) =>
    [...read(file).matchAll(/(?:from |import\(|^import )"(\.[^"?]+)"/gm)].flatMap(([, relative]) =>
      ["", ".ts", ".tsx"]
        .map((end) => join(dirname(file), relative) + end)
        .filter((path) => files.includes(path)),
    );
  return new Map(files.map((file) => [file, new Set(importsOf(file))]));
}

/** By folder, those of its files and subfolders that lie on a circle. */
export function circles(imports) {
  const folders = new Map();
  for (const [file, targets] of imports) {
    for (const target of targets) {
      const [from, to] = [file.split("/"), target.split("/")];
      const depth = from.findIndex((part, index) => part !== to[index]);
      if (depth < 0) continue;
      const folder = from.slice(0, depth).join("/");
      const edges = folders.get(folder) ?? folders.set(folder, new Map()).get(folder);
      edges.set(from[depth], [...(edges.get(from[depth]) ?? []), to[depth]]);
    }
  }
  const onCircles = (edges) =>
    [...edges.keys()].filter((start) => {
      const reached = new Set(edges.get(start));
      for (const name of reached) for (const next of edges.get(name) ?? []) reached.add(next);
      return reached.has(start);
    });
  return [...folders]
    .map(([folder, edges]) => [folder, onCircles(edges)])
    .filter(([, names]) => names.length);
}
