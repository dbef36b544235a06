import type { EditorState } from "@codemirror/state";
import { hoverTooltip } from "@codemirror/view";
import type { Hover } from "../worker/types";

const LOOK_BACK = 200_000;

/** For a use of `%name`, the place of its value or its binder, since a use is not a node of its own. */
function definition(state: EditorState, name: string, useEnd: number): number | undefined {
  const start = Math.max(0, useEnd - LOOK_BACK);
  const text = state.sliceDoc(start, useEnd + 100);
  const binders = [...text.matchAll(new RegExp(`${name}(?: *= *|(?= *:))`, "g"))];
  const binder = binders.findLast(({ index }) => start + index < useEnd);
  return binder && start + binder.index + (binder[0].includes("=") ? binder[0].length : 0);
}

export function typeOnHover(describe: (offset: number) => Promise<Hover | undefined>) {
  return hoverTooltip(async ({ state }, offset) => {
    const word = state.wordAt(state.sliceDoc(offset, offset + 1) === "%" ? offset + 1 : offset);
    if (!word) return null;
    const name = state.sliceDoc(Math.max(0, word.from - 1), word.to);
    const hover = await describe((name.startsWith("%") && definition(state, name, word.to)) || word.from);
    if (!hover) return null;

    const dom = Object.assign(document.createElement("div"), { className: "type-hover" });
    const add = (tag: string, className: string, textContent: string) =>
      dom.append(Object.assign(document.createElement(tag), { className, textContent }));
    add("code", "", `${hover.name}: `);
    add("code", "tok-type", hover.type);
    if (hover.summary) add("p", "muted", hover.summary);
    return { pos: word.from, end: word.to, above: true, create: () => ({ dom }) };
  });
}
