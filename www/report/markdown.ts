/** A bug report in Markdown. All that comes from the user's text stands inside code fences. */
import { elementAt } from "../tensors/elements";
import { formatNumber, formatType } from "../ui/format";
import type { Outcome, ShownTensor } from "../worker/jobs";
import type { Build, Diagnostic, Remark } from "../worker/types";
import { fenced } from "./literals";

export interface Report {
  /** Absent if the project is too large for one. */
  link: string | undefined;
  source: string;
  build: Build | undefined;
  rewritten: string | undefined;
  run: { description: string; outcome: Outcome } | undefined;
  script: string | undefined;
  crash: string | undefined;
}

/** A GitHub comment holds 65,536 characters. */
const LONGEST_LISTING = 12_000;
const MOST_MESSAGES = 30;
const MOST_OUTPUTS = 8;
const MOST_ELEMENTS = 16;

const shortened = (text: string) =>
  text.length > LONGEST_LISTING ? `${text.slice(0, LONGEST_LISTING)}\n[cut short]` : text;

const section = (title: string, text: string | undefined, language?: string) =>
  text ? [`### ${title}`, fenced(text, language)] : [];

function messages(items: (Diagnostic | Remark)[]): string {
  const line = (item: Diagnostic | Remark) =>
    `${"kind" in item ? item.kind : item.severity}${item.place ? `, line ${item.place.line}` : ""}: ${item.message}`;
  return items.slice(0, MOST_MESSAGES).map(line).join("\n");
}

function describeOutput({ tensor, summary }: ShownTensor): string {
  const shown = Math.min(MOST_ELEMENTS, tensor.data.length);
  const elements = Array.from({ length: shown }, (_, index) => formatNumber(elementAt(tensor, index), 7));
  const figures = (["min", "max", "mean"] as const).map((name) => `${name} ${formatNumber(summary[name])}`);
  return `${formatType(tensor)}: ${figures.join(", ")}\n[${elements.join(", ")}${shown < tensor.data.length ? ", …" : ""}]`;
}

function describeResults({ description, outcome }: NonNullable<Report["run"]>): string {
  const problems = [...(outcome.failure ? [outcome.failure] : []), ...outcome.hazards].map(
    ({ message }) => message,
  );
  return [description, ...problems, ...outcome.outputs.slice(0, MOST_OUTPUTS).map(describeOutput)].join("\n");
}

export function writeReport({ link, source, build, rewritten, run, script, crash }: Report): string {
  const passes = build?.stages.slice(1) ?? [];
  const hasStandIns = run?.outcome.usesStandIns || build?.standIns.some(({ sample }) => sample);
  const parts = [
    link ? `[Open this in Relay Playground](<${link}>)` : "Too large for a link: attach the repro file.",
    ...(hasStandIns ? ["**Some constants are seeded stand-ins**, because the source lacks their data."] : []),
    ...section("Crash", crash),
    ...section("Source", shortened(source.split("\n#[metadata]", 1)[0] ?? "")),
    ...section(
      "Passes",
      passes.map(({ pass, changed }) => `${pass}  # ${changed ? "changed" : "unchanged"}`).join("\n"),
    ),
    ...section(
      "Diagnostics",
      messages([...(build?.diagnostics ?? []), ...(build?.failure?.diagnostics ?? [])]),
    ),
    ...section(
      "Remarks",
      messages(passes.flatMap(({ remarks }) => remarks.filter(({ kind }) => kind !== "applied"))),
    ),
    ...section("Rewritten IR", rewritten && shortened(rewritten)),
    ...section("Results", run && describeResults(run)),
    ...section("The same steps in TVM 0.19", script, "python"),
  ];
  return `${parts.join("\n\n")}\n`;
}
