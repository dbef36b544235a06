// A request's source, loaded and taken through its passes.
import { Reported, UsageError } from "./failure.js";
import { Reporter } from "./report.js";

/** @import { Wasm } from "../bindings.js" */
/** @import { PassSpec, StageSummary, Summary } from "../wasm/relay.js" */
/** @import { Request } from "./request.js" */

/** The first few names, in backticks. @param {string[]} names */
function listNames(names) {
  const shown = names.slice(0, 5).map((name) => `\`${name}\``);
  return shown.join(", ") + (names.length > shown.length ? ` and ${names.length - shown.length} more` : "");
}

export class Work {
  /** Loads the source. A wrong one is no failure yet, since a link may be about the error.
   * @param {Wasm} wasm @param {Request} request */
  constructor(wasm, request) {
    const { name, repro, flags } = request;
    this.wasm = wasm;
    this.flags = flags;
    this.repro = repro;
    this.report = new Reporter(name, repro.source, flags.quiet ?? false);
    this.session = new wasm.Session(repro.source, repro.setup);
    /** @type {Summary} */
    this.summary = this.session.summary();
    if (this.summary.loaded) this.#takeInputs(request.inputs);
    // Single extra names are usual, as in a state dict.
    const { params } = request;
    if (params.length && !params.some((param) => repro.source.includes(param.replace(/\..*/s, "")))) {
      this.report.aside("warning", `--params has no effect: the program names none of ${listNames(params)}`);
    }
  }

  /** @param {Request["inputs"]} given */
  #takeInputs({ "": unnamed, ...given }) {
    const names = this.summary.inputs.map((input) => input.name);
    const known = names.length ? `its inputs are ${listNames(names)}` : "it takes none";
    if (unnamed) {
      if (names.length !== 1)
        throw new UsageError(`write --input NAME=FILE, since the program has not just one input; ${known}`);
      given[String(names[0])] = unnamed;
    }
    const unknown = Object.keys(given).find((name) => !names.includes(name));
    if (unknown !== undefined) throw new UsageError(`the program has no input \`${unknown}\`; ${known}`);
    if (!Object.keys(given).length) return;
    this.session.setInputs({ ...this.repro.setup.inputs, ...given });
    this.summary = this.session.summary();
  }

  /** Prints the source's diagnostics, and stops if it has errors. */
  requireLoaded() {
    this.report.diagnostics(this.summary.diagnostics);
    if (!this.summary.loaded) throw new Reported();
  }

  /** Applies the passes, and gives the index of the last stage. */
  applyPasses() {
    this.requireLoaded();
    const { stages, failure } = this.session.setPasses(this.repro.passes);
    if (this.flags.remarks) for (const stage of stages.slice(1)) this.#printRemarks(stage);
    if (failure) {
      this.report.diagnostics(failure.diagnostics);
      throw new Reported();
    }
    return stages.length - 1;
  }

  /** @param {StageSummary} stage */
  #printRemarks({ pass, changed, remarks }) {
    this.report.line("pass", `${pass} ${changed ? "changed the program" : "changed nothing"}`, null);
    for (const { kind, message, place, fix } of remarks) {
      this.report.line(kind, message, place);
      if (fix) this.report.line("fix", `${fix.label}: ${this.passOptions(fix.passes)}`, null);
    }
  }

  /** As they are typed in a shell. @param {PassSpec[]} passes */
  passOptions(passes) {
    const spelt = passes.filter((pass) => pass.enabled).map((pass) => this.wasm.spellPass(pass));
    return spelt.map((pass) => `-p ${shellWord(pass)}`).join(" ");
  }

  /** Says which numbers are made up. The warning stays with `--quiet`. @param {boolean} usesStandIns */
  markMadeUpData(usesStandIns) {
    const sampled = this.summary.inputs.filter((input) => input.sample).map((input) => input.name);
    if (sampled.length)
      this.report.aside("note", `seeded samples were used for ${listNames(sampled)}; --input gives data`);
    if (!usesStandIns) return;
    const message = "the source lacks the data of some constants, so the results come from made-up stand-ins";
    this.report.line("warning", message, null);
  }

  /** The repro, with every sample written out. */
  pinned() {
    return { ...this.repro, setup: this.session.pinnedSetup() };
  }
}

/** @param {string} text */
function shellWord(text) {
  return /^[\w.]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
