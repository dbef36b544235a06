/** Finds boxes in a scene, as indexes into `boxes`, ascending. */
import type { GraphNode } from "../worker/types";
import type { Box, Scene } from "./scene";

export type NodeTest = (node: GraphNode) => boolean;

export const boxesWith = ({ boxes }: Scene, test: NodeTest) =>
  boxes.flatMap(({ members }, index) => (members.some(test) ? [index] : []));

export const isChanged: NodeTest = ({ changed }) => changed;

/** `%12` is that value of the IR and not `%120`. Other text is looked for in all that names a node or its groups. */
export function searchFor({ groups }: Scene, query: string): NodeTest {
  const wanted = query.trim().toLowerCase();
  if (wanted === "") return () => false;
  if (/^%\d+$/.test(wanted)) return ({ names }) => names.includes(wanted);

  const matches = (text: string | null) => text?.toLowerCase().includes(wanted) ?? false;
  const matchingGroups = new Set<number | null>();
  for (const [index, { label, parent }] of groups.entries()) {
    if (matches(label) || matchingGroups.has(parent)) matchingGroups.add(index);
  }
  return ({ label, type, modelNode, group }) =>
    [label, type, modelNode].some(matches) || matchingGroups.has(group);
}

/** The boxes of these nodes or, if none has one, the boxes that stand for them. */
export function boxesOf(scene: Scene, nodes: ReadonlySet<number>): number[] {
  if (nodes.size === 0) return [];
  const own = boxesWith(scene, ({ id }) => nodes.has(id));
  return own.length > 0 ? own : boxesWith(scene, ({ standsFor }) => standsFor.some((id) => nodes.has(id)));
}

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
