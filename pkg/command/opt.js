import { explanation } from "../results.js";
import { print } from "./output.js";

/** @param {import("./work.js").Work} work */
export function opt(work) {
  const { wasm, session, flags } = work;
  const stages = work.applyPasses();
  /** @param {number} stage */
  const textOf = (stage) => session.text(stage, !flags["no-metadata"], flags["for-tvm"] ?? false);
  if (flags.json) work.printJson(explanation(wasm, session, stages, textOf));
  else print(textOf(stages.length - 1));
}
