/** Finds boxes in a scene. Each function gives indexes into `boxes`, ascending. */
import type { GraphNode } from "../worker/types";
import type { Box, Scene } from "./scene";

const boxesWith = (boxes: Box[], test: (node: GraphNode) => boolean) =>
  boxes.flatMap(({ members }, index) => (members.some(test) ? [index] : []));

/** `%12` finds that value of the IR and not `%120`. Other text is looked for in all that names a node or its groups. */
export function search({ boxes, groups }: Scene, query: string): number[] {
  const wanted = query.trim().toLowerCase();
  if (wanted === "") return [];
  if (/^%\d+$/.test(wanted)) return boxesWith(boxes, ({ names }) => names.includes(wanted));

  const matches = (text: string | null) => text?.toLowerCase().includes(wanted) ?? false;
  const inMatchingGroup: boolean[] = [];
  for (const { label, parent } of groups)
    inMatchingGroup.push(matches(label) || (inMatchingGroup[parent ?? -1] ?? false));
  return boxesWith(
    boxes,
    ({ label, type, modelNode, group }) =>
      [label, type, modelNode].some(matches) || (inMatchingGroup[group ?? -1] ?? false),
  );
}

/** The boxes of these nodes or, if none has one, the boxes that stand for them. */
export function boxesOf({ boxes }: Scene, nodes: ReadonlySet<number>): number[] {
  if (nodes.size === 0) return [];
  const own = boxesWith(boxes, ({ id }) => nodes.has(id));
  return own.length > 0 ? own : boxesWith(boxes, ({ standsFor }) => standsFor.some((id) => nodes.has(id)));
}

export const changedBoxes = ({ boxes }: Scene) => boxesWith(boxes, ({ changed }) => changed);

/** The first box with the least distance, of those that have one. */
export function nearestBox(
  { boxes }: Scene,
  distance: (box: Box, index: number) => number,
): number | undefined {
  let [nearest, least]: [number | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
  for (const [index, box] of boxes.entries()) {
    const found = distance(box, index);
    if (found < least) [nearest, least] = [index, found];
  }
  return nearest;
}
