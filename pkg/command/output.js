import { writeFileSync } from "node:fs";
import { UsageError } from "./failure.js";
import { systemMessage } from "./request.js";

/** Writes a result on stdout, with one line end. @param {string} text */
export function print(text) {
  process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
}

/** @param {string} path @param {Uint8Array} bytes */
export function save(path, bytes) {
  try {
    if (path === "-") process.stdout.write(bytes);
    else writeFileSync(path, bytes);
  } catch (error) {
    throw new UsageError(`cannot write ${path}: ${systemMessage(error)}`);
  }
}
