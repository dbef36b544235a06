/** Any text as a literal, from which it cannot break out. */

/** JSON's escapes mean the same in Python. */
export function pythonValue(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(pythonValue).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${pythonValue(key)}: ${pythonValue(item)}`)
    .join(", ")}}`;
}

/** In triple quotes, so that a program stays readable. */
export function pythonBlock(text: string): string {
  const escaped = text
    .replaceAll("\\", "\\\\")
    .replace(/"(?="|$)/g, '\\"')
    .replace(/[^\P{Cc}\n]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `"""${escaped}"""`;
}

/** The fence is longer than any run of backticks inside. */
export function fenced(text: string, language = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}
