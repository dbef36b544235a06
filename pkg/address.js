// Where the page is, for links.
import { refusal } from "./bindings.js";

/** Where `serve` puts the page. */
export const HOST = "127.0.0.1";
export const DEFAULT_PORT = 8019;

/** The page's address, without a fragment. @param {string} [base] */
export function pageUrl(base = `http://${HOST}:${DEFAULT_PORT}/`) {
  const url = URL.canParse(base) ? new URL(base) : undefined;
  if (!url?.protocol.match(/^https?:$/)) throw refusal(`base must be an http or https URL, not \`${base}\``);
  url.hash = "";
  return url.href;
}
