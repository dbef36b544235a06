import { pageUrl } from "../address.js";
import { isRelayError } from "../bindings.js";
import { UsageError } from "./failure.js";
import { save } from "./files.js";
import { print } from "./output.js";

/** @param {import("./usage.js").Flags} flags */
export function baseOption({ base }) {
  try {
    return pageUrl(base);
  } catch (error) {
    throw isRelayError(error) ? new UsageError(`--${error.message}`) : error;
  }
}

/** @param {import("./work.js").Work} work */
export function link(work) {
  const { wasm, flags, report, summary, session } = work;
  const page = baseOption(flags);
  const error = summary.diagnostics.find(({ severity }) => severity === "error");
  if (error) report.aside("warning", `the link will show an error: ${error.message}`, error.place);
  const repro = { ...work.repro, setup: session.pinnedSetup() };
  const url = flags.output === undefined ? `${page}#${wasm.encodeLink(repro)}` : null;
  if (flags.output !== undefined) save(flags.output, wasm.encodeRepro(repro));
  if (flags.json)
    work.printJson({ link: url, ...(summary.loaded ? session.basis(0) : { standIns: [], samples: [] }) });
  else if (url) print(url);
}
