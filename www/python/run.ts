/** Runs the document's script, which only the user's press of a button does, and puts what it built on the page. */
import { batch, computed, signal } from "@preact/signals";
import { frameConnector } from "../../pkg/python/frame.js";
import type { Outcome } from "../../pkg/python/protocol";
import { Runner } from "../../pkg/python/runner.js";
import { opened } from "../state/document";
import { changeView, notifyUndoable, project, workspace } from "../state/page";
import { everythingRead, readBytes } from "../state/reading";
import { projectOf, type Work, withOtherSource, workOf } from "../state/work";
import { messageOf } from "../ui/format";
import { download } from "./download";
import { Printed } from "./printed";
import { droppedFiles } from "./script";

export interface ScriptRun {
  /** The script as it was run. */
  text: string;
  status: "loading" | "running" | "ended";
  printed: Printed;
  error?: Outcome["error"];
  notes?: string[];
}

export const scriptRun = signal<ScriptRun>();

const runner = new Runner(frameConnector(download, ["deferred.wasm"]));
let current: AbortController | undefined;

export const cancelScript = () => current?.abort("Cancelled.");

/** A run belongs to the document that it was started in, for as long as that has a script. */
computed(() => project.value.script && opened.value).subscribe(() => {
  cancelScript();
  scriptRun.value = undefined;
});

/** The files that were given to the script, the open model, and those of earlier drops that the script names. */
async function filesFor(text: string, { scriptFiles, model, fileName, setup }: Work) {
  const named = [...droppedFiles].filter(([name]) => text.includes(name) && !scriptFiles?.[name]);
  const dropped = await Promise.all(
    named.map(async ([name, file]) => [name, await readBytes(file)] as const),
  );
  const ofModel = model && fileName && text.includes(fileName) ? { ...setup.files, [fileName]: model } : {};
  return { ...Object.fromEntries(dropped), ...ofModel, ...scriptFiles };
}

/** For a script that has only passes. They take the place of those in the list. */
async function openProgram(work: Work) {
  if (!(await workspace.ready().catch(() => undefined))?.loaded) return undefined;
  const repro = { ...projectOf(work), passes: [], script: undefined, view: null };
  const file = await workspace.call("encodeRepro", repro).catch(() => undefined);
  return file && new TextDecoder().decode(file);
}

/** The source of the last run, whose loss needs no notice. */
let lastBuilt: string | undefined;

/** Makes what the script built one step of the document. Gives a note if that cannot be. */
async function show(repro: string, before: Work, scriptFiles: Work["scriptFiles"], signal: AbortSignal) {
  const built = workOf((await workspace.call("openFile", new TextEncoder().encode(repro))).repro);
  const now = project.peek();
  signal.throwIfAborted();
  if (!now.script || now.source !== before.source || now.model !== before.model)
    return ["The program was changed while the script ran, so what the script built is not shown."];
  const { source, model, setup, passes } = built;
  const isOther = source !== now.source;
  const lines = now.script.text === before.script?.text ? (built.script?.lines ?? []) : [];
  batch(() => {
    workspace.update({
      ...(isOther && { ...withOtherSource(now, source), model }),
      setup,
      passes,
      script: { text: now.script?.text ?? "", lines },
      scriptFiles: { ...scriptFiles, ...now.scriptFiles },
    });
    changeView({ stage: null, diffFrom: null });
  });
  if (isOther && ![lastBuilt, now.script.text, ""].includes(now.source))
    notifyUndoable("The script's module took the place of the program.");
  lastBuilt = isOther ? source : lastBuilt;
  return [];
}

export async function runScript() {
  await everythingRead();
  const work = project.peek();
  if (!work.script) return;
  cancelScript();
  current = new AbortController();
  const { signal } = current;
  const { text } = work.script;
  const printed = new Printed();
  scriptRun.value = { text, status: "loading", printed };
  const report = (change: Partial<ScriptRun>) => {
    const run = scriptRun.peek();
    if (run?.printed === printed) scriptRun.value = { ...run, ...change };
  };
  try {
    const [files, program] = await Promise.all([filesFor(text, work), openProgram(work)]);
    const { error, repro, notes } = await runner.run(
      { script: text, files, program },
      {
        signal,
        print: (stream, part) => printed.add(stream, part),
        started: () => report({ status: "running" }),
      },
    );
    printed.show();
    const more = repro ? await show(repro, work, files, signal) : error ? [] : [BUILT_NOTHING];
    report({ status: "ended", error, notes: [...notes, ...more] });
  } catch (error) {
    report({ status: "ended", error: { message: messageOf(error), line: null } });
  }
}

const BUILT_NOTHING = "The script built no module, so the other panes are as they were.";
