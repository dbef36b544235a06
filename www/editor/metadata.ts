/** Folds the `#[metadata]` table, which is nearly all of a real model's text. */
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import { formatSize } from "../ui/format";

const MARKER = "#[metadata]";
const SMALLEST_FOLD = 200;

const unfold = StateEffect.define();

class Placeholder extends WidgetType {
  constructor(private readonly size: number) {
    super();
  }

  override eq(other: Placeholder) {
    return other.size === this.size;
  }

  override toDOM(view: EditorView) {
    const button = document.createElement("button");
    button.className = "fold";
    button.textContent = `… ${formatSize(this.size)} folded`;
    button.title = "Show the table";
    button.onclick = () => view.dispatch({ effects: unfold.of(null) });
    return button;
  }
}

/** Where the table starts: after a marker that ends its line, or that the table's `{` follows. */
function tableStart(doc: Text): number | undefined {
  let offset = 0;
  for (const line of doc.iterLines()) {
    const column = line.indexOf(MARKER);
    const end = column + MARKER.length;
    if (column >= 0 && /^(\s|\\n)*(\{|$)/.test(line.slice(end, end + 40))) return offset + end;
    offset += line.length + 1;
  }
  return undefined;
}

function fold(doc: Text) {
  const from = tableStart(doc) ?? doc.length;
  if (doc.length - from < SMALLEST_FOLD) return Decoration.none;
  const widget = new Placeholder(doc.length - from);
  return Decoration.set(Decoration.replace({ widget }).range(from, doc.length));
}

export const metadataFold = StateField.define({
  create: (state) => fold(state.doc),
  update(folded, { changes, docChanged, effects, newDoc }) {
    if (effects.some((effect) => effect.is(unfold))) return Decoration.none;
    if (!docChanged) return folded;
    // A table that the user opened stays open while they type; a paste that brings one folds it.
    let inserted = 0;
    changes.iterChangedRanges((_from, _to, from, to) => (inserted += to - from));
    return folded.size > 0 || inserted >= SMALLEST_FOLD ? fold(newDoc) : folded;
  },
  provide: (field) => [
    EditorView.decorations.from(field),
    EditorView.atomicRanges.of((view) => view.state.field(field)),
  ],
});
