import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

const source = new URL("../../src/", import.meta.url);
const read = (path) => readFileSync(new URL(path, source), "utf8");
const order = [...read("lib.rs").matchAll(/^mod (\w+);/gm)].map(([, name]) => name);

test("a Rust module imports only those declared before it", () => {
  const isProductCode = (path) =>
    path.endsWith(".rs") && path !== "lib.rs" && !/(tests|testing|fuzz)(\.rs|\/)/.test(path);
  const files = readdirSync(source, { recursive: true }).map((path) => path.replaceAll("\\", "/"));
  const backwards = files.filter(isProductCode).flatMap((path) => {
    const own = order.indexOf(path.split(/[/.]/)[0]);
    const [code] = read(path).split(/#\[cfg\(test\)\]\nmod \w+ \{/);
    const imports = [...code.matchAll(/\bcrate::(\w+|\{[\w, ]+\})/g)].flatMap(([, names]) =>
      names.match(/\w+/g),
    );
    return imports.filter((name) => order.indexOf(name) > own).map((name) => `${path} imports ${name}`);
  });
  assert.ok(order.includes("ir"));
  assert.deepEqual(backwards, []);
});
