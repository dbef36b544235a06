import { RangeSetBuilder } from "@codemirror/state";
import { Decoration, type EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import { tokenize } from "../code/tokens";

/** How far before the visible text to look for the start of a comment that reaches into it. */
const LOOK_BACK = 2000;

function colour(view: EditorView) {
  const marks = new RangeSetBuilder<Decoration>();
  for (const { from, to } of view.visibleRanges) {
    const before = view.state.sliceDoc(Math.max(0, from - LOOK_BACK), from);
    const opener = before.lastIndexOf("/*") > before.lastIndexOf("*/") ? "/*" : "";
    const start = from - opener.length;
    for (const token of tokenize(opener + view.state.sliceDoc(from, to))) {
      const mark = Decoration.mark({ class: `tok-${token.kind}` });
      marks.add(Math.max(from, start + token.from), start + token.to, mark);
    }
  }
  return marks.finish();
}

/** Colours only what is on the screen, so the size of the text does not matter. */
export const highlighting = ViewPlugin.define(
  (view) => ({
    marks: colour(view),
    update(update: ViewUpdate) {
      if (update.docChanged || update.viewportChanged) this.marks = colour(update.view);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);
