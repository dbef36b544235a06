/** Splits `A, B(x=[1, 2]) C` at the commas, semicolons and spaces that are outside brackets and strings. */
export function splitPasses(list: string): string[] {
  const passes = [""];
  let depth = 0;
  for (const [token] of list.matchAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\s\S]/g)) {
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token)) depth--;
    if (depth === 0 && /^[\s,;]$/.test(token)) passes.push("");
    else passes[passes.length - 1] += token;
  }
  return passes.filter((pass) => pass !== "");
}
