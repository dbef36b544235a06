/** Files that are dropped or chosen: programs, models and their data files, repros, tensors and images. */
import type { Repro } from "../worker/types";
import { giveData, isDataFile } from "./data";
import { open } from "./document";
import { type Fate, failure, reportFates } from "./fates";
import { fileNameOf } from "./model";
import { passes, project, view, workspace } from "./page";
import { enqueue, readBytes } from "./reading";

export { readBytes };

/** Only the order rests on this. What a file is, its bytes tell. */
const isLikelyModel = ({ name }: File) => /\.(onnx|tflite)$/i.test(name);

export function openFiles(files: File[]) {
  enqueue(async () => {
    // A model says which files are its data, and tensors are matched against the program.
    const left = new Set(files.toSorted((a, b) => Number(isLikelyModel(b)) - Number(isLikelyModel(a))));
    const fates = files.some(isLikelyModel) ? [] : await completeModel(left);
    let programs = 0;
    for (const file of left) {
      if (isDataFile(file)) continue;
      left.delete(file);
      programs++;
      fates.push(await openProgram(file, left).catch((error) => failure(file, error)));
    }
    fates.push(...(await giveData([...left])));
    // A program that opens shows that itself.
    if (fates.length > 1 || programs === 0 || fates[0]?.tone !== "note") reportFates(fates);
  });
}

/** Takes the files that a model refers to out of `left`. */
async function takeExternal(locations: string[], left: Set<File>) {
  const wanted = new Set(locations.map(fileNameOf));
  const taken = [...left].filter((file) => wanted.has(file.name) && left.delete(file));
  const entries = await Promise.all(taken.map(async (file) => [file.name, await readBytes(file)] as const));
  return Object.fromEntries(entries);
}

/** Gives the open model the data files that come after it. */
async function completeModel(left: Set<File>): Promise<Fate[]> {
  const { model } = project.peek();
  const build = model && (await workspace.ready().catch(() => undefined));
  const files = await takeExternal(build?.externalFiles ?? [], left);
  const names = Object.keys(files);
  if (names.length === 0) return [];
  const { setup, model: stillOpen } = project.peek();
  if (model !== stillOpen) throw new Error("another document was opened meanwhile");
  workspace.update({ setup: { ...setup, files: { ...setup.files, ...files } } });
  return names.map((name) => ({ text: `Gave ${name} to the model.`, tone: "note" }));
}

/** A program that comes without passes gets those that are in the list. */
export function withOpenPasses(repro: Repro): Repro {
  return {
    ...repro,
    passes: passes.peek(),
    view: { ...view.peek(), stage: null, diffFrom: null, second: "" },
  };
}

async function openProgram(file: File, left: Set<File>): Promise<Fate> {
  const { repro, isRepro, externalFiles } = await workspace.call("openFile", await readBytes(file));
  const files = { ...repro.setup.files, ...(await takeExternal(externalFiles, left)) };
  const whole = { ...repro, setup: { ...repro.setup, files } };
  open(isRepro ? whole : withOpenPasses(whole), { saveNow: true, fileName: file.name });
  return { text: `Opened ${file.name} as a draft.`, tone: "note" };
}
