import { runInNewContext } from "node:vm";
import { Failure } from "./failure.js";

const LONGEST_MS = 2 ** 32 - 1;

/** The wasm was stopped in mid-call, so its instance is unusable. */
export class TimedOut extends Failure {}

/**
 * `vm` can stop wasm at any point, even inside a pass.
 * @template T @param {number} seconds @param {() => T} task @returns {T}
 */
export function within(seconds, task) {
  if (seconds === Number.POSITIVE_INFINITY) return task();
  try {
    return runInNewContext("task()", { task }, { timeout: Math.min(Math.ceil(seconds * 1000), LONGEST_MS) });
  } catch (error) {
    const timedOut = /** @type {NodeJS.ErrnoException} */ (error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw timedOut ? new TimedOut(`timed out: stopped after the --timeout of ${seconds} s`) : error;
  }
}
