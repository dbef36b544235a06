#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { isRelayError } from "../bindings.js";
import { instantiate } from "../instance.js";
import { Failure, Reported, UsageError } from "./failure.js";
import { link } from "./link.js";
import { print } from "./output.js";
import { reduce } from "./reduce.js";
import { say } from "./report.js";
import { readRequest, systemMessage } from "./request.js";
import { run } from "./run.js";
import { serve } from "./serve.js";
import { help, numberOption, parseCommandLine } from "./usage.js";
import { verify } from "./verify.js";
import { Work } from "./work.js";

/** @param {Work} work */
function opt(work) {
  print(work.session.text(work.applyPasses(), !work.flags["no-metadata"], work.flags["for-tvm"] ?? false));
}

/** @type {Record<string, (work: Work, request: import("./request.js").Request) => void>} */
const WITH_FILE = { opt, run, verify, link };

/** `vm` can stop wasm at any point, even inside a pass. @param {number | undefined} seconds @param {() => void} task */
function within(seconds, task) {
  const LONGEST_MS = 2 ** 32 - 1;
  if (seconds === undefined) return task();
  try {
    runInNewContext("task()", { task }, { timeout: Math.min(Math.ceil(seconds * 1000), LONGEST_MS) });
  } catch (error) {
    const timedOut = /** @type {NodeJS.ErrnoException} */ (error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw timedOut ? new Failure(`timed out: stopped after the --timeout of ${seconds} s`) : error;
  }
}

/** @param {string[]} args */
async function main(args) {
  const { name, file, flags } = parseCommandLine(args);
  if (name === "version") {
    const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
    return print(`relay-playground ${version}`);
  }
  if (name === "serve") {
    const port = numberOption(
      flags,
      "port",
      "from 0 to 65535",
      (n) => Number.isInteger(n) && n >= 0 && n < 65536,
    );
    return print(await serve(port));
  }
  const wasm = await instantiate();
  if (name === "help") return print(help(wasm));
  const seconds = numberOption(flags, "timeout", "a positive number of seconds", (n) => n > 0);
  const request = await readRequest(wasm, file, flags);
  // It watches the time itself, so as to end with the best so far.
  if (name === "reduce") return reduce(new Work(wasm, request), seconds);
  within(seconds, () => WITH_FILE[name]?.(new Work(wasm, request), request));
}

/** @param {unknown} error */
function fail(error) {
  process.exitCode = error instanceof Failure ? error.status : 1;
  if (error instanceof Reported) return;
  if (error instanceof Failure || isRelayError(error)) say("error", error.message);
  else
    say(
      "error",
      `Relay Playground crashed. That is a bug; please report it with your input.\n${Object(error).stack}`,
    );
  if (error instanceof UsageError) process.stderr.write("Try `relay-playground --help`.\n");
}

process.stdout.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
  // A reader that has had enough, such as `head`, is no fault.
  if (error.code !== "EPIPE") fail(new Failure(`cannot write to stdout: ${systemMessage(error)}`));
  process.exit();
});
process.stderr.on("error", () => {});

await main(process.argv.slice(2)).catch(fail);
