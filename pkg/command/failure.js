import { getSystemErrorMap } from "node:util";
import { isRelayError } from "../bindings.js";

/** Ends the command with a message and exit status 1. */
export class Failure extends Error {
  status = 1;
}

/** The command line is wrong: exit status 2. */
export class UsageError extends Failure {
  status = 2;
}

/** Ends the command with exit status 1, after its diagnostics have been printed. */
export class Reported extends Failure {
  /** @param {import("../wasm/relay.js").Message[]} diagnostics */
  constructor(diagnostics) {
    super(diagnostics.find(({ severity }) => severity === "error")?.message);
    this.diagnostics = diagnostics;
  }
}

/** "no such file or directory", without Node's code and call. @param {unknown} error */
export function systemMessage(error) {
  const { errno = 0, message } = /** @type {NodeJS.ErrnoException} */ (error);
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}

/**
 * Turns a `RelayError` into a failure about `subject`.
 * @template T @param {string} subject @param {() => T} call @param {typeof Failure} [Kind]
 */
export function about(subject, call, Kind = Failure) {
  try {
    return call();
  } catch (error) {
    throw isRelayError(error) ? new Kind(`${subject}: ${error.message}`) : error;
  }
}
