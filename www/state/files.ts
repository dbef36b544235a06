/** Files that are dropped or chosen: programs, repros, tensors and images. */
import { fits } from "../tensors/build";
import { formatType, plural } from "../ui/format";
import type { Data, NamedTensor, Slot } from "../worker/types";
import { open } from "./document";
import { attempt, changeView, notify, passes, project, view, workspace } from "./page";

export type Role = "inputs" | "weights";

const TENSOR_FILE = /\.(npy|npz|safetensors|params)$/i;

export async function readBytes(file: File) {
  await workspace.call("checkFileSize", file.size);
  return new Uint8Array(await file.arrayBuffer());
}

/** `undefined` gives a slot back its own sample. */
export function setData(role: Role, changes: Record<string, Data | undefined>) {
  const { setup } = project.peek();
  const entries = Object.entries({ ...setup[role], ...changes }).filter(([, data]) => data !== undefined);
  workspace.update({ setup: { ...setup, [role]: Object.fromEntries(entries) } });
}

/** Settles when the files given so far are in the project. What is pressed right after a drop waits for it. */
export let filesRead = Promise.resolve();

/** Reads files one after another, and reports each failure under the file's name. */
export function readFiles(files: File[], read: (file: File) => Promise<void>) {
  for (const file of files) filesRead = filesRead.then(() => attempt(file.name, () => read(file)));
}

export function openFiles(files: File[]) {
  const isData = (file: File) => TENSOR_FILE.test(file.name) || file.type.startsWith("image/");
  // Programs come first, since tensors are matched against the program.
  const ordered = files.toSorted((a, b) => Number(isData(a)) - Number(isData(b)));
  readFiles(ordered, (file) => (isData(file) ? loadData(file) : openProgram(file)));
}

async function openProgram(file: File) {
  const { repro, isRepro } = await workspace.call("openFile", await readBytes(file));
  const kept = { passes: passes.peek(), view: { ...view.peek(), stage: null, diffFrom: null } };
  open(isRepro ? repro : { ...repro, ...kept }, { saveNow: true });
}

/** Gives one slot the tensor of its name in a file, or the file's only tensor, or an image. */
export async function loadSlot(role: Role, slot: Slot, file: File) {
  const found = await readData(file, slot);
  const { tensor } =
    found.find(({ name }) => name === slot.name) ?? (found.length === 1 ? found[0] : undefined) ?? {};
  if (!tensor)
    throw new Error(`it has no tensor named ${slot.name}, only ${found.map(({ name }) => name).join(", ")}`);
  if (!fits(tensor, slot))
    throw new Error(`${slot.name} is ${slot.type}, but the file holds ${formatType(tensor)}`);
  setData(role, { [slot.name]: { tensor } });
  notify(`Loaded ${slot.name} from ${file.name}.`);
}

async function readData(file: File, slot: Slot): Promise<NamedTensor[]> {
  if (!file.type.startsWith("image/")) return workspace.call("readTensors", await readBytes(file));
  const { imageTensor } = await import("../tensors/image");
  return [{ name: slot.name, tensor: await imageTensor(file, slot) }];
}

/** Matches a file's tensors by name. With `asWeights`, those that name parameters become constants. */
export async function loadData(file: File, asWeights = /\.params$/i.test(file.name)) {
  const { inputs, standIns } = await workspace.ready();
  changeView({ tool: "inputs" });
  const tensors = file.type.startsWith("image/")
    ? []
    : await workspace.call("readTensors", await readBytes(file));
  const unnamed = tensors.find(({ name }) => name === "")?.tensor;
  if (unnamed || file.type.startsWith("image/")) {
    const slots = asWeights ? standIns : [...inputs, ...standIns];
    const named = slots.find(({ name }) => file.name.startsWith(`${name}.`));
    const slot =
      named ?? slots.find((slot) => (unnamed ? fits(unnamed, slot) : slot.shape.length >= 3)) ?? slots[0];
    if (!slot) throw new Error("the program has nothing to give it to");
    return loadSlot(inputs.includes(slot) ? "inputs" : "weights", slot, file);
  }

  const given: Record<Role, [string, Data][]> = { inputs: [], weights: [] };
  const slots = new Map([...inputs, ...standIns].map((slot) => [slot.name, slot]));
  for (const { name, tensor } of tensors) {
    const slot = slots.get(name);
    const isInput = slot !== undefined && inputs.includes(slot);
    if (isInput && !fits(tensor, slot))
      throw new Error(`${name} is ${slot.type}, but the file holds ${formatType(tensor)}`);
    given[isInput && !asWeights ? "inputs" : "weights"].push([name, { tensor }]);
  }
  for (const role of ["inputs", "weights"] as const) {
    if (given[role].length > 0) setData(role, Object.fromEntries(given[role]));
  }
  const after = await workspace.ready();
  const used = new Set([...after.inputs, ...after.standIns].map(({ name }) => name));
  const unused = after.loaded ? tensors.map(({ name }) => name).filter((name) => !used.has(name)) : [];
  const rest = unused.length > 0 ? ` The program has no use for ${unused.slice(0, 8).join(", ")}.` : "";
  notify(`Loaded ${plural(tensors.length - unused.length, "tensor")} from ${file.name}.${rest}`);
}
