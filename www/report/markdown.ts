/** A bug report in Markdown, short enough for GitHub. All that comes from the user's text stands inside code fences. */
import { elementAt } from "../tensors/elements";
import { formatNumber, formatType } from "../ui/format";
import type { Outcome, ShownTensor } from "../worker/jobs";
import type { Build, Diagnostic, Remark } from "../worker/types";

export interface Report {
  /** Absent if the project is too large for one. */
  link: string | undefined;
  source: string;
  build: Build | undefined;
  /** The stage that the IR, the run and the scripts are of. */
  stage: number;
  /** The pass that failed on that stage, with which the scripts end. */
  failedPass: string | undefined;
  rewritten: string | undefined;
  run: { description: string; outcome: Outcome } | undefined;
  /** The same script in several lengths, the best first. */
  scripts: string[];
  crash: string | undefined;
}

/** What a GitHub issue or comment holds. */
export const LONGEST_REPORT = 65_536;
/** Each section is cut to the longest of these lengths with which the report fits. */
const SECTION_LENGTHS = [12_000, 8000, 5000, 3000, 2000, 1000, 500];
/** A form sends each line end as two characters. */
const fits = (report: string) => report.length + report.split("\n").length <= LONGEST_REPORT;

const MOST_MESSAGES = 30;
const MOST_OUTPUTS = 8;
const MOST_ELEMENTS = 16;

/** The fence is longer than any run of backticks inside. */
export function fenced(text: string, language = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

function shortened(text: string, length: number): string {
  if (text.length <= length) return text;
  const lineEnd = text.lastIndexOf("\n", length);
  return `${text.slice(0, lineEnd > length / 2 ? lineEnd : length)}\n[cut short]`;
}

function firstOf<T>(items: T[], most: number, describe: (item: T) => string): string[] {
  return [
    ...items.slice(0, most).map(describe),
    ...(items.length > most ? [`[${items.length - most} more]`] : []),
  ];
}

function messages(items: (Diagnostic | Remark)[]): string {
  const line = (item: Diagnostic | Remark) => {
    const place = item.place ? `, ${item.place.name ?? `line ${item.place.line}`}` : "";
    return `${"kind" in item ? item.kind : item.severity}${place}: ${item.message}`;
  };
  return firstOf(items, MOST_MESSAGES, line).join("\n");
}

function describeOutput({ tensor, summary }: ShownTensor): string {
  const shown = Math.min(MOST_ELEMENTS, tensor.data.length);
  const elements = Array.from({ length: shown }, (_, index) => formatNumber(elementAt(tensor, index), 7));
  const figures = (["min", "max", "mean"] as const).map((name) => `${name} ${formatNumber(summary[name])}`);
  return `${formatType(tensor)}: ${figures.join(", ")}\n[${elements.join(", ")}${shown < tensor.data.length ? ", …" : ""}]`;
}

function describeResults({ description, outcome }: NonNullable<Report["run"]>): string {
  const problems = [...(outcome.failure ? [outcome.failure] : []), ...outcome.hazards];
  return [
    description,
    ...firstOf(problems, MOST_MESSAGES, ({ message }) => message),
    ...firstOf(outcome.outputs, MOST_OUTPUTS, describeOutput),
  ].join("\n");
}

function sections({ source, build, stage, failedPass, rewritten, run, crash }: Report) {
  const passes = build?.stages.slice(1, stage + 1) ?? [];
  const remarks = passes.flatMap(({ remarks }) => remarks.filter(({ kind }) => kind !== "applied"));
  const isWarning = ({ kind }: Remark) => Number(kind === "warning");
  return {
    Crash: crash,
    Source: source.split("\n#[metadata]", 1)[0],
    Passes: [
      ...passes.map(({ pass, changed }) => `${pass}  # ${changed ? "changed" : "unchanged"}`),
      ...(failedPass ? [`${failedPass}  # failed`] : []),
    ].join("\n"),
    Diagnostics: messages([
      ...((failedPass && build?.failure?.diagnostics) || []),
      ...(build?.diagnostics ?? []),
    ]),
    Remarks: messages(remarks.sort((a, b) => isWarning(b) - isWarning(a))),
    "Rewritten IR": rewritten,
    Results: run && describeResults(run),
  };
}

function introduction({ link, build, stage }: Report): string[] {
  const hasStandIns = build?.standIns.some(({ sample }) => sample);
  const last = (build?.stages.length ?? 0) - 1;
  return [
    link ? `[Open this in Relay Playground](<${link}>)` : "Too large for a link: attach the repro file.",
    ...(stage < last ? [`This is about the stage that was shown, after ${stage} of ${last} passes.`] : []),
    ...(hasStandIns ? ["**Some constants are seeded stand-ins**, because the source lacks their data."] : []),
  ];
}

export function writeReport(report: Report): string {
  const texts = Object.entries(sections(report));
  const write = (length: number, ending: string[]) => {
    const body = texts.flatMap(([title, text]) =>
      text ? [`### ${title}`, fenced(shortened(text, length))] : [],
    );
    return `${[...introduction(report), ...body, ...ending].join("\n\n")}\n`;
  };
  // A script that is cut would not run, so it goes whole or not at all.
  const withoutScript = report.scripts.length > 0 ? ["The script for TVM is too long for this report."] : [];
  const endings = report.scripts.map((script) => [
    "### The same steps in TVM 0.19",
    fenced(script, "python"),
  ]);
  for (const ending of [...endings, withoutScript]) {
    const fitting = SECTION_LENGTHS.map((length) => write(length, ending)).find(fits);
    if (fitting) return fitting;
  }
  return write(0, withoutScript);
}
