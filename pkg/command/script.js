import { print } from "./output.js";

/** A pass that fails here goes into the script, since that is what a report would be about.
 * @param {import("./work.js").Work} work */
export function script(work) {
  const { flags, report, repro, session } = work;
  work.requireLoaded();
  const { stages, failure } = session.setPasses(repro.passes);
  for (const { message, place } of failure?.diagnostics.slice(0, 1) ?? [])
    report.aside("warning", `the script ends with a pass that fails here: ${message}`, place);
  const stage = stages.length - 1;
  const text = session.script(stage, failure && repro.passes[failure.index]);
  if (flags.json) work.printJson({ script: text, ...session.basis(stage) });
  else print(text);
}
