/** Asks Graphviz for positions only. The request holds sizes and numbers, never text from the program. */
import type { Scene } from "./scene";

const POINTS_PER_INCH = 72;
/** Graphviz searches for a better layout for a time that grows quickly with the graph. */
const EFFORT_LIMITED_FROM = 200;

/** Takes the room of `text` without saying it. */
const placeholder = (text: string) => "x".repeat(Math.min(text.length + 2, 60));

export function toDot({ boxes, links, groups }: Scene): string {
  const contents = new Map<number | null, string[]>();
  const put = (group: number | null, statement: string) => {
    if (!contents.get(group)?.push(statement)) contents.set(group, [statement]);
  };
  for (const [index, { group, width, height }] of boxes.entries()) {
    put(group, `n${index} [width=${width / POINTS_PER_INCH} height=${height / POINTS_PER_INCH}]`);
  }
  for (const [index, { label, parent }] of [...groups.entries()].reverse()) {
    const inside = contents.get(index)?.join("\n");
    if (inside) put(parent, `subgraph cluster${index} { label=${placeholder(label)}\n${inside} }`);
  }
  const effort = boxes.length > EFFORT_LIMITED_FROM ? "nslimit=2 mclimit=0.3" : "";
  return `digraph {
    graph [ranksep=0.18 nodesep=0.3 fontname=Courier fontsize=11 labeljust=l ${effort}]
    node [shape=box fixedsize=true label=""]
    edge [fontname=Courier fontsize=10 arrowsize=0.6]
    ${contents.get(null)?.join("\n") ?? ""}
    ${links.map(({ from, to, label }, id) => `n${from} -> n${to} [id=${id} label=${placeholder(label)}]`).join("\n")}
  }`;
}

export type Point = [x: number, y: number];

export interface Layout {
  width: number;
  height: number;
  /** By box, its centre. */
  centres: Point[];
  /** By link: a Bézier spline, the tip of its arrow, and the centre of its label. */
  curves: { points: Point[]; tip: Point; label: Point }[];
  frames: { group: number; x: number; y: number; width: number; height: number }[];
}

export interface GraphvizJson {
  bb: string;
  objects?: { name: string; pos?: string; bb?: string }[];
  edges?: { id: string; pos?: string; lp?: string }[];
}

export function readLayout({ bb, objects = [], edges = [] }: GraphvizJson): Layout {
  const numbers = (text: string) => text.replace("e,", "").split(",").map(Number);
  const [, , width = 0, height = 0] = numbers(bb);
  // Graphviz's y axis points up.
  const point = (text = "0,0"): Point => [numbers(text)[0] ?? 0, height - (numbers(text)[1] ?? 0)];
  const layout: Layout = { width, height, centres: [], curves: [], frames: [] };
  for (const { name, pos, bb: frame } of objects) {
    const index = Number(name.replace(/\D/g, ""));
    if (pos) layout.centres[index] = point(pos);
    if (!frame) continue;
    const [left = 0, bottom = 0, right = 0, top = 0] = numbers(frame);
    layout.frames.push({ group: index, x: left, y: height - top, width: right - left, height: top - bottom });
  }
  for (const { id, pos, lp } of edges) {
    const [tip, ...points] = pos?.split(" ").map(point) ?? [];
    if (tip) layout.curves[Number(id)] = { tip, points, label: point(lp) };
  }
  return layout;
}
