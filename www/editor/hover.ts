import { hoverTooltip } from "@codemirror/view";
import type { Hover } from "../worker/types";

/** Part of a name or a number, or an infix operator. */
const MEANINGFUL = /[\p{L}\d_%@.+\-*/<>=!]/u;

export function typeOnHover(describe: (offset: number) => Promise<Hover | undefined>) {
  return hoverTooltip(async ({ state }, position, side) => {
    const offset = side < 0 ? position - 1 : position;
    if (offset < 0 || !MEANINGFUL.test(state.sliceDoc(offset, offset + 1))) return null;
    const hover = await describe(offset);
    if (!hover) return null;

    const dom = Object.assign(document.createElement("div"), { className: "type-hover" });
    const add = (tag: string, className: string, textContent: string) =>
      dom.append(Object.assign(document.createElement(tag), { className, textContent }));
    add("code", "", `${hover.name}: `);
    add("code", "tok-type", hover.type);
    if (hover.summary) add("p", "muted", hover.summary);
    const { from = offset, to = offset + 1 } = state.wordAt(offset) ?? {};
    return { pos: from, end: Math.max(to, offset + 1), above: true, create: () => ({ dom }) };
  });
}
