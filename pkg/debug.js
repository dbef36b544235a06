// The public `verify` and `reduce`: the page's jobs run to their end, with results cut down to what api.d.ts promises.
import { isRelayError } from "./bindings.js";

/** @import { Pass, Reduction, Tensor, Verification } from "./api.js" */
/** @import { Wasm } from "./bindings.js" */
/** @import { PassCheck, Place, Repro } from "./wasm/relay.js" */

const FOREVER = Number.POSITIVE_INFINITY;

/** Frees a wasm object after use. @template {{ free(): void }} O @template T @param {O} object @param {(object: O) => T} use */
function using(object, use) {
  try {
    const result = use(object);
    object.free();
    return result;
  } catch (error) {
    // After a trap, freeing would fail too, and hide the cause.
    if (isRelayError(error)) object.free();
    throw error;
  }
}

/** @param {Place | null} place */
function position(place) {
  return { line: place?.line ?? 1, column: place?.column ?? 1 };
}

/** @param {PassCheck} check @returns {Verification["passes"][number]} */
function describeCheck({ pass, comparison: { verdict, difference, explanation, parting } }) {
  return {
    pass,
    verdict,
    difference: difference && {
      largestError: difference.largestError,
      differing: difference.differing,
      sqnr: difference.sqnr,
    },
    explanation,
    parting: parting && {
      op: parting.before.op,
      ...position(parting.before.place),
      before: parting.before.tensor,
      after: parting.after.tensor,
    },
  };
}

/**
 * @param {Wasm} wasm @param {string} text @param {readonly Pass[]} passes @param {[string, Tensor][]} inputs
 * @returns {Verification}
 */
export function verify(wasm, text, passes, inputs) {
  const report = using(wasm.Session.withInputs(text, inputs), (session) => {
    session.requirePasses(passes);
    return using(session.startVerify(), (job) => {
      job.advance(session, FOREVER);
      return job.result(session);
    });
  });
  return {
    ok: report.ok,
    passes: report.passes.map(describeCheck),
    findings: report.findings.map(({ kind, message, place, fix }) => ({
      kind,
      message,
      ...position(place),
      fix,
    })),
  };
}

/** @param {Wasm} wasm @param {Repro} repro */
function inputsOf(wasm, { source, setup }) {
  const values = using(new wasm.Session(source, setup), (session) =>
    session.summary().loaded ? session.inputValues() : [],
  );
  return Object.fromEntries(values.map(({ name, tensor }) => [name, tensor]));
}

/**
 * @param {Wasm} wasm @param {string} text @param {readonly Pass[]} passes @param {[string, Tensor][]} inputs
 * @param {string} keep @returns {Reduction}
 */
export function reduce(wasm, text, passes, inputs, keep) {
  const setup = using(wasm.Session.withInputs(text, inputs), (session) => session.pinnedSetup());
  const original = { source: text, setup, passes, backend: "reference" };
  const best = using(new wasm.Reduce(/** @type {Repro} */ (original), keep), (job) => {
    job.advance(FOREVER);
    return job.best();
  });
  return { source: best.source, passes: best.passes.map(wasm.spellPass), inputs: inputsOf(wasm, best) };
}
