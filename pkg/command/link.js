import { UsageError } from "./failure.js";
import { print, save } from "./output.js";
import { DEFAULT_PORT, HOST } from "./serve.js";

/** @import { Work } from "./work.js" */

/** The page's address, without a fragment. @param {string} [base] */
export function pageUrl(base = `http://${HOST}:${DEFAULT_PORT}/`) {
  const url = URL.canParse(base) ? new URL(base) : undefined;
  if (!url?.protocol.match(/^https?:$/))
    throw new UsageError(`--base must be an http or https URL, not \`${base}\``);
  url.hash = "";
  return url.href;
}

/** @param {Work} work */
export function link(work) {
  const { wasm, flags, report, summary } = work;
  const page = pageUrl(flags.base);
  const error = summary.diagnostics.find(({ severity }) => severity === "error");
  if (error) report.aside("warning", `the link will show an error: ${error.message}`, error.place);
  if (flags.output === undefined) print(`${page}#${wasm.encodeLink(work.pinned())}`);
  else save(flags.output, wasm.encodeRepro(work.pinned()));
}
