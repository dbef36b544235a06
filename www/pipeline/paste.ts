/** Python lines that are pasted set the passes. */
import { attempt, notify, replacePasses, workspace } from "../state/page";

/** A model is never searched. */
const LONGEST_SCRIPT = 1_000_000;
const CALLS_A_PASS = /\b(?:transform\.[A-Z]\w*|quantize\.\w+)\(|\b[A-Z]\w+\([^()]*\)\(\w*mod\w*\)/;
const HOLDS_RELAY = /%\w+\s*[:=,)]|\bdef @/;

export const looksLikePasses = (text: string) => text.length < LONGEST_SCRIPT && CALLS_A_PASS.test(text);

export function setPassesFrom(python: string) {
  return attempt("The pasted passes could not be read", async () => {
    const found = await workspace.call("findPasses", python);
    if (found.length === 0) return notify("The pasted text calls no pass that is known here.");
    replacePasses(found, `Passes set from the pasted Python: ${found.map(({ name }) => name).join(", ")}.`);
  });
}

/** True if the text is only Python, and so has no place in the source. */
export function takePastedPasses(text: string): boolean {
  if (!looksLikePasses(text)) return false;
  void setPassesFrom(text);
  return !HOLDS_RELAY.test(text);
}
