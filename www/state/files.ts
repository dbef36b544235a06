/** Files that are dropped or chosen: programs, models, repros, tensors and images. */
import { giveData, isDataFile } from "./data";
import { open } from "./document";
import { type Fate, failure, reportFates } from "./fates";
import { passes, view, workspace } from "./page";
import { enqueue, readBytes } from "./reading";

export { readBytes };

export function openFiles(files: File[]) {
  enqueue(async () => {
    // Programs come first, since tensors are matched against the program.
    const fates: Fate[] = [];
    for (const file of files.filter((file) => !isDataFile(file)))
      fates.push(await openProgram(file).catch((error) => failure(file, error)));
    fates.push(...(await giveData(files.filter(isDataFile))));
    // A program that opens shows that itself.
    if (fates.length > 1 || fates[0]?.tone !== "note" || files.some(isDataFile)) reportFates(fates);
  });
}

async function openProgram(file: File): Promise<Fate> {
  const { repro, isRepro } = await workspace.call("openFile", await readBytes(file));
  const kept = { passes: passes.peek(), view: { ...view.peek(), stage: null, diffFrom: null, second: "" } };
  open(isRepro ? repro : { ...repro, ...kept }, { saveNow: true, fileName: file.name });
  return { text: `Opened ${file.name} as a draft.`, tone: "note" };
}
