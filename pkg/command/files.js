// Reads and writes the files that a command line names.
import { createReadStream, fstatSync, statSync, writeFileSync } from "node:fs";
import { about, Failure, systemMessage, UsageError } from "./failure.js";

/** @import { Wasm } from "../bindings.js" */

/** The files that were read, by device and inode, so that no link or other spelling hides one. @type {Set<string>} */
const read = new Set();

/** @param {string} path */
function identify(path) {
  const stats = path === "-" ? fstatSync(0, { bigint: true }) : statSync(path, { bigint: true });
  return { size: Number(stats.size), identity: stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined };
}

/** @param {Wasm} wasm @param {string} path */
export async function readBytes(wasm, path) {
  const chunks = [];
  let total = 0;
  try {
    const { size, identity } = identify(path);
    about(path, () => wasm.checkFileSize(size));
    if (identity) read.add(identity);
    for await (const chunk of path === "-"
      ? process.stdin
      : createReadStream(path, { highWaterMark: 1 << 22 })) {
      total += chunk.length;
      about(path, () => wasm.checkFileSize(total));
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof Failure ? error : new UsageError(`cannot read ${path}: ${systemMessage(error)}`);
  }
  return Buffer.concat(chunks);
}

/** @param {string} path */
export function wasRead(path) {
  try {
    return path !== "-" && read.has(identify(path).identity ?? "");
  } catch {
    return false;
  }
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
