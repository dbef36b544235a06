/** What became of each file of a drop. They share one notice, so that none hides another. */
import { messageOf, plural } from "../ui/format";
import { notice } from "./page";

export interface Fate {
  text: string;
  tone: "note" | "warning" | "error";
}

export const failure = (file: File, error: unknown): Fate => ({
  text: `${file.name}: ${messageOf(error)}`,
  tone: "error",
});

export function reportFates(fates: Fate[]) {
  const [first] = fates;
  if (!first) return;
  const failed = fates.filter(({ tone }) => tone === "error").length;
  const all = plural(fates.length, "file");
  const summary = failed > 0 ? `${failed} of ${all} could not be used.` : `Read ${all}.`;
  const tone = failed > 0 ? "error" : (fates.find(({ tone }) => tone === "warning") ?? first).tone;
  notice.value =
    fates.length > 1
      ? { tone, message: summary, details: fates.map(({ text }) => text) }
      : { tone, message: first.text };
}
