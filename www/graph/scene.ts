/** What is drawn of a graph: every node, or for a large graph some of them folded into blocks. */
import { plural, truncate } from "../ui/format";
import type { Graph, GraphGroup, GraphNode } from "../worker/types";

export interface Box {
  /** One node, or the run of nodes that a block hides. */
  members: GraphNode[];
  /** For a block, the name under which it is opened. */
  block?: string;
  title: string;
  /** Its `%N` in the IR. */
  tag: string;
  lines: string[];
  group: number | null;
  width: number;
  height: number;
}

export interface Link {
  from: number;
  to: number;
  label: string;
  precision: GraphNode["precision"];
}

export interface Scene {
  boxes: Box[];
  links: Link[];
  groups: GraphGroup[];
}

/** Above this many nodes a graph starts folded: layout would be slow and the picture unreadable. */
export const MOST_NODES = 1000;
const BLOCK_PARTS = 50;
const MOST_LINES = 6;

/** The sizes of graph.css's monospace text. */
export const METRICS = {
  titleCharacter: 7.3,
  smallCharacter: 6.1,
  titleHeight: 26,
  lineHeight: 13,
  padding: 10,
};

export function buildScene({ nodes, groups }: Graph, opened: ReadonlySet<string>): Scene {
  const boxes = nodes.length > MOST_NODES ? fold(nodes, 0, opened) : nodes.map(nodeBox);
  const owners = new Map<number, [box: number, node: GraphNode]>();
  for (const [index, box] of boxes.entries())
    for (const node of box.members) owners.set(node.id, [index, node]);

  const links = new Map<string, Link>();
  for (const [to, box] of boxes.entries()) {
    for (const input of box.members.flatMap((node) => node.inputs)) {
      const [from, producer] = owners.get(input) ?? [];
      if (from === undefined || !producer || from === to) continue;
      links.set(`${from} ${to}`, {
        from,
        to,
        label: truncate(producer.type, 32),
        precision: producer.precision,
      });
    }
  }
  return { boxes, links: [...links.values()], groups };
}

/** Runs of nodes in dataflow order make blocks, so the folded graph has no cycle either. */
function fold(nodes: GraphNode[], offset: number, opened: ReadonlySet<string>): Box[] {
  if (nodes.length <= BLOCK_PARTS) return nodes.map(nodeBox);
  let size = BLOCK_PARTS;
  while (nodes.length > size * BLOCK_PARTS) size *= BLOCK_PARTS;
  return Array.from({ length: Math.ceil(nodes.length / size) }).flatMap((_, part) => {
    const members = nodes.slice(part * size, (part + 1) * size);
    const block = `${offset + part * size}+${size}`;
    return opened.has(block) ? fold(members, offset + part * size, opened) : [blockBox(block, members)];
  });
}

function nodeBox(node: GraphNode): Box {
  const { constants, modelNode, names } = node;
  const more = constants.length > MOST_LINES ? [`and ${constants.length - MOST_LINES} more`] : [];
  const lines = [...(modelNode ? [modelNode] : []), ...constants.slice(0, MOST_LINES), ...more];
  return sized({ members: [node], title: node.label, tag: names.at(-1) ?? "", lines, group: node.group });
}

function blockBox(block: string, members: GraphNode[]): Box {
  const counts = new Map<string, number>();
  for (const { label } of members) counts.set(label, (counts.get(label) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const lines = commonest.map(([label, count]) => `${count} × ${label}`);
  return sized({ members, block, title: `+ ${plural(members.length, "node")}`, tag: "", lines, group: null });
}

function sized(box: Omit<Box, "width" | "height">): Box {
  const [title, lines] = [truncate(box.title, 40), box.lines.map((line) => truncate(line, 48))];
  const tagWidth = box.tag ? (box.tag.length + 2) * METRICS.smallCharacter : 0;
  const widths = lines.map((line) => line.length * METRICS.smallCharacter);
  const width = Math.ceil(Math.max(title.length * METRICS.titleCharacter + tagWidth, ...widths));
  const height = METRICS.titleHeight + lines.length * METRICS.lineHeight + (lines.length > 0 ? 4 : 0);
  return { ...box, title, lines, width: width + 2 * METRICS.padding, height };
}
