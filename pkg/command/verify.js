import { Reported } from "./failure.js";
import { print } from "./output.js";
import { printable } from "./report.js";
import { runToEnd } from "./run.js";
import { Work } from "./work.js";

/** @import { Comparison, Difference, Finding, Parting, Tensor } from "../wasm/relay.js" */
/** @import { Request } from "./request.js" */

const FOREVER = Number.POSITIVE_INFINITY;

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

/** @param {Work} work */
function checkPasses(work) {
  const job = work.session.startVerify();
  job.advance(work.session, FOREVER);
  const { ok, passes, findings, usesStandIns } = job.result(work.session);
  work.markMadeUpData(usesStandIns);
  for (const { pass, comparison } of passes) printComparison(work, pass, comparison);
  for (const finding of findings) printFinding(work, finding, passes[finding.stage - 1]?.pass);
  if (!findings.length) print("no overflow, division by zero, NaN or infinity");
  return ok;
}

/** @param {Work} work @param {number} stage @param {Tensor[]} expected */
function checkOutputs(work, stage, expected) {
  const difference = work.wasm.compareTensors(expected, runToEnd(work, stage).outputs);
  const close = difference.differing ? "within rounding" : "identical";
  const verdict = difference.withinRounding ? close : "wrong";
  printComparison(work, `against ${work.flags.expect}`, {
    verdict,
    difference,
    explanation: null,
    parting: null,
    layers: [],
  });
  return difference.withinRounding;
}

/** @param {Work} work @param {Request} request */
function checkAgainst(work, request) {
  const other = new Work(work.wasm, request);
  other.applyPasses();
  const job = work.session.startCompare(other.session);
  job.advance(work.session, other.session, FOREVER);
  const comparison = job.result(work.session, other.session);
  printComparison(work, `against ${request.name}`, comparison);
  return comparison.verdict !== "wrong";
}

/** @param {Work} work @param {Request} request */
export function verify(work, { expected, against }) {
  const stage = work.applyPasses();
  const checks = [
    checkPasses(work),
    !expected || checkOutputs(work, stage, expected),
    !against || checkAgainst(work, against),
  ];
  if (checks.includes(false)) throw new Reported();
}
