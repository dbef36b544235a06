/** Gives tensor files and photos to the inputs and weights of the open program. */
import type { PixelScale } from "../tensors/image";
import { readingsOf } from "../tensors/readings";
import { plural } from "../ui/format";
import type { Slot } from "../worker/types";
import { type Fate, failure, reportFates } from "./fates";
import { matchTensors } from "./matching";
import { changeView, project, workspace } from "./page";
import { enqueue, readBytes } from "./reading";
import { slotsOf, withPhoto } from "./slots";
import { type Choice, type Role, withChoices } from "./work";

/** Without either, a tensor goes to whatever has its name. */
export interface Destination {
  role?: Role;
  slot?: string;
}

interface Given {
  choices: Choice[];
  fate: Fate;
}

const isImage = ({ type, name }: File) =>
  type.startsWith("image/") || /\.(png|jpe?g|webp|gif|bmp|avif)$/i.test(name);

export const isDataFile = (file: File) => isImage(file) || /\.(npy|npz|safetensors|params)$/i.test(file.name);

export function choose(choices: Choice[], typingIn?: string) {
  workspace.update(withChoices(project.peek(), choices), typingIn);
}

export function loadData(files: File[], to: Destination) {
  enqueue(async () => reportFates(await giveData(files, to)));
}

/** The files are one step. No two of them fill the same input. */
export async function giveData(files: File[], to: Destination = {}): Promise<Fate[]> {
  if (files.length === 0) return [];
  const history = workspace.history.peek();
  const slots = slotsOf(project.peek(), await workspace.ready());
  const namesake = (file: File) =>
    slots.find(([{ name }]) => file.name.replace(/\.\w+$/, "") === name)?.[0].name;
  const isNamed = (file: File) =>
    namesake(file) !== undefined || !(isImage(file) || /\.npy$/i.test(file.name));
  const taken = new Map<string, Choice>();
  const fates = new Map<File, Fate>();
  // A file that says where it belongs must not find its place taken by one that does not.
  for (const file of files.toSorted((a, b) => Number(isNamed(b)) - Number(isNamed(a)))) {
    try {
      const slot = to.slot ?? (isImage(file) || /\.npy$/i.test(file.name) ? namesake(file) : undefined);
      const free = slots.filter(([{ name }]) => (slot ? name === slot : !taken.has(name)));
      const { choices, fate } = isImage(file)
        ? await givePhoto(file, free, to.role)
        : await giveTensors(file, { ...to, slot }, free);
      const clash = choices.map(({ name }) => taken.get(name)).find((earlier) => earlier !== undefined);
      if (clash) throw new Error(`\`${clash.name}\` already gets its data from ${clash.origin?.file}`);
      for (const choice of choices) taken.set(choice.name, choice);
      fates.set(file, fate);
    } catch (error) {
      fates.set(file, failure(file, error));
    }
  }
  if (history !== workspace.history.peek()) throw new Error("another document was opened meanwhile");
  if (taken.size > 0) choose([...taken.values()]);
  changeView({ tool: "inputs" });
  return files.flatMap((file) => fates.get(file) ?? []);
}

const MOST_NAMED = 8;

function listed(names: string[]) {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

async function giveTensors(file: File, to: Destination, free: [Slot, Choice][]): Promise<Given> {
  const role = to.role ?? (/\.params$/i.test(file.name) ? "weights" : undefined);
  const { given, notes, unused } = await matchTensors(await readBytes(file), { ...to, role }, free);
  const [first] = given;
  if (!first) throw new Error(`the program has no use for ${listed(unused) || "it"}`);
  const what = given.length === 1 ? `\`${first.name}\`` : plural(given.length, "tensor");
  const rest = [
    ...notes.slice(0, MOST_NAMED),
    ...(unused.length > 0 ? [`The program has no use for ${listed(unused)}`] : []),
  ];
  return {
    choices: given.map(({ role, name, tensor }) => ({
      role,
      name,
      data: { tensor },
      origin: { file: file.name },
    })),
    fate: {
      text: `${[`Loaded ${what} from ${file.name}`, ...rest].join(". ")}.`,
      tone: rest.length > 0 ? "warning" : "note",
    },
  };
}

async function givePhoto(file: File, free: [Slot, Choice][], role: Role = "inputs"): Promise<Given> {
  const candidates = free.filter(([, choice]) => choice.role === role || free.length === 1);
  const [slot, choice] =
    candidates.find(([{ shape }]) => readingsOf(shape).length > 0) ?? candidates[0] ?? [];
  if (!slot || !choice) throw new Error("the program has no input left to give it to");
  const named = { ...choice, origin: { file: file.name } };
  const read = await withPhoto(named, slot, { bytes: await readBytes(file) }, project.peek().pixelScale);
  const alpha = read.isTransparent ? " What is transparent became white." : "";
  const text = `Loaded \`${slot.name}\` from ${file.name}, as ${read.origin.photo?.reading}.${alpha}`;
  return { choices: [read], fate: { text, tone: "note" } };
}

/** Reads photos again: all with another scale, or one slot's in another way. */
export function rereadPhotos(change: { scale: PixelScale } | { slot: string; reading: string }) {
  enqueue(async () => {
    const build = await workspace.ready();
    const [work, history] = [project.peek(), workspace.history.peek()];
    const pixelScale = "scale" in change ? change.scale : work.pixelScale;
    const rereadings = slotsOf(work, build).flatMap(([slot, choice]) => {
      const photo = choice.origin?.photo;
      if (!photo || ("slot" in change && change.slot !== slot.name)) return [];
      return withPhoto(choice, slot, { ...photo, ...change }, pixelScale);
    });
    const choices = await Promise.all(rereadings);
    if (history === workspace.history.peek())
      workspace.update({ ...withChoices(project.peek(), choices), pixelScale });
  });
}
