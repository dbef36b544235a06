import { finish } from "../jobs.js";
import { comparison, verification } from "../results.js";
import { print } from "./output.js";
import { printable } from "./report.js";
import { Work } from "./work.js";

/** @import { Comparison, Difference, Finding, Parting } from "../wasm/relay.js" */
/** @import { Request } from "./request.js" */

/** @param {Difference} difference */
function describeDifference({ largestError, differing, sqnr }) {
  const [error, percent] = [largestError, 100 * differing].map((value) => Number(value.toPrecision(3)));
  return `largest error ${error}, ${percent}% of elements differ, SQNR ${sqnr.toFixed(1)} dB`;
}

/** @param {Parting} parting */
function describeParting({ before, after, index, difference }) {
  const values = difference
    ? `element [${index.join(", ")}] is ${before.element} and becomes ${after.element}`
    : `the shape is (${before.tensor.shape.join(", ")}) and becomes (${after.tensor.shape.join(", ")})`;
  return `the first to differ is ${before.op}: ${values}`;
}

/** @param {Work} work @param {string} subject @param {Comparison} comparison */
function printComparison({ report }, subject, { verdict, difference, explanation, parting }) {
  const details = [difference?.differing && describeDifference(difference), explanation].filter(Boolean);
  print(printable([`${subject}: ${verdict}`, ...details].join("; ")));
  if (parting) print(printable(`  ${report.prefix(parting.before.place)}${describeParting(parting)}`));
}

/** The lines of `after` between those that it shares with `before`. @param {string} before @param {string} after */
function changedLines(before, after) {
  const [old, lines] = [before.split("\n"), after.split("\n")];
  const first = lines.findIndex((line, index) => line !== old[index]);
  const last = lines.findLastIndex((line, index) => line !== old[index + old.length - lines.length]);
  return lines.slice(first, last + 1).map((line) => line.trim());
}

/** @param {Work} work @param {Finding} finding @param {string | undefined} pass The one that brought it in. */
function printFinding({ report, repro }, { kind, message, place, fix }, pass) {
  const lines = [`${report.prefix(place)}${kind}${pass ? ` after ${pass}` : ""}: ${message}`];
  if (fix)
    lines.push(
      `  fix: ${fix.label}:`,
      ...changedLines(repro.source, fix.source).map((line) => `    ${line}`),
    );
  print(printable(lines.join("\n")));
}

/** @param {Work} work @param {Request} request */
function compareWith({ wasm, session }, request) {
  const other = new Work(wasm, request);
  other.applyPasses();
  return finish(wasm, session, { compare: {} }, other.session);
}

/** @param {Work} work @param {Request} request */
export function verify(work, { expected, against: second }) {
  const { wasm, session, flags, repro } = work;
  const stage = work.applyPasses().length - 1;
  const checked = finish(wasm, session, { verify: {} });
  work.markMadeUpData(checked.basis);
  const { passes, findings } = checked;
  if (!flags.json) {
    for (const { pass, comparison } of passes) printComparison(work, pass, comparison);
    for (const finding of findings) printFinding(work, finding, passes[finding.stage - 1]?.pass);
    const where = checked.stagesRun > stage ? "" : " in the stages that ran";
    if (!findings.length) print(`no overflow, division by zero, NaN or infinity${where}`);
  }

  for (const note of expected?.notes ?? []) work.report.aside("note", `${flags.expect}: ${note}`);
  const expect =
    expected &&
    finish(wasm, session, { expect: { stage, backend: repro.backend, outputs: expected.outputs } });
  if (expect && !flags.json) printComparison(work, `against ${flags.expect}`, expect.comparison);
  const against = second && compareWith(work, second);
  if (against && !flags.json) printComparison(work, `against ${second.name}`, against.comparison);

  const ok = checked.ok && [expect, against].every((compared) => compared?.comparison.verdict !== "wrong");
  if (!ok) process.exitCode = 1;
  if (!flags.json) return;
  work.printJson({
    ...verification({ ...checked, ok }),
    expect: expect ? comparison(expect) : null,
    against: against ? comparison(against) : null,
  });
}
