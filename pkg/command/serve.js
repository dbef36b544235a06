// Serves the built site, and nothing else, to this machine alone.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { DEFAULT_PORT, HOST } from "../address.js";
import { Failure } from "./failure.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

const SITE = fileURLToPath(new URL("../../dist", import.meta.url));

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * The file that a request names. Throws if there is none inside the site.
 * @param {string} site @param {string} target
 */
async function locate(site, target) {
  const path = decodeURIComponent(target.replace(/\?.*/s, ""));
  const file = await realpath(join(site, path.endsWith("/") ? `${path}index.html` : path));
  if (!file.startsWith(site + sep)) throw new Error("outside the site");
  return file;
}

/** @param {string} site @param {IncomingMessage} request @param {ServerResponse} response */
async function respond(site, request, response) {
  if (request.method !== "GET" && request.method !== "HEAD") {
    return response.writeHead(405, { Allow: "GET, HEAD" }).end();
  }
  try {
    const file = await locate(site, request.url ?? "/");
    const body = await readFile(file);
    response.writeHead(200, {
      "Content-Type": MEDIA_TYPES[extname(file)] ?? "text/plain; charset=utf-8",
      "Content-Length": body.length,
      "Cache-Control": "no-cache",
      "X-Content-Type-Options": "nosniff",
      // Lets a page on another origin use the embed script, as it can from GitHub Pages.
      "Access-Control-Allow-Origin": "*",
    });
    return response.end(body);
  } catch {
    return response.writeHead(404, { "Content-Type": "text/plain" }).end("Not found\n");
  }
}

/**
 * Starts the server and gives its URL. Without a port, it takes the default one or else any that is free.
 * @param {number} [port]
 * @returns {Promise<string>}
 */
export async function serve(port) {
  if (!existsSync(join(SITE, "index.html"))) throw new Failure("the site is not built; run `npm run build`");
  const site = await realpath(SITE);
  const server = createServer((request, response) => respond(site, request, response));
  try {
    await once(server.listen(port ?? DEFAULT_PORT, HOST), "listening");
  } catch (error) {
    if (port === undefined) return serve(0);
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    throw new Failure(`cannot listen on port ${port}: ${code === "EADDRINUSE" ? "it is in use" : message}`);
  }
  return `http://${HOST}:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;
}
