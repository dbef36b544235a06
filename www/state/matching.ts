/** Which input or weight each tensor of a file is for. */
import { fits } from "../tensors/build";
import { formatType } from "../ui/format";
import type { Slot } from "../worker/types";
import { project, workspace } from "./page";
import { slotsOf } from "./slots";
import type { Choice, Role } from "./work";

export async function matchTensors(
  bytes: Uint8Array,
  to: { role?: Role; slot?: string },
  free: [Slot, Choice][],
) {
  const tensors = await workspace.call("readTensors", bytes);
  const build = await workspace.ready();
  const { loaded } = build;
  const unused: string[] = [];
  const given = tensors.flatMap(({ name, tensor }) => {
    const isLone = name === "" || (to.slot !== undefined && tensors.length === 1);
    const [slot, choice] =
      (isLone
        ? (free.find(([slot]) => fits(tensor, slot)) ?? free[0])
        : slotsOf(project.peek(), build).find(([slot]) => slot.name === name)) ?? [];
    if (!slot || !choice) {
      if (!loaded && name) return { role: "weights" as Role, name, tensor };
      unused.push(name);
      return [];
    }
    if (!fits(tensor, slot))
      throw new Error(`${slot.name} is ${slot.type}, but the file holds ${formatType(tensor)}`);
    return { role: to.role === "weights" ? to.role : choice.role, name: slot.name, tensor };
  });
  return { given, notes: [] as string[], unused };
}
