/** What the page draws over the source: the lines that the selection came from, and remarks. */
import { type EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

export interface LineMark {
  /** Any offset in the line. */
  at: number;
  class: string;
  title?: string;
}

const replaceMarks = StateEffect.define<DecorationSet>();

export const lineMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) =>
    effects.find((effect) => effect.is(replaceMarks))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

export function setLineMarks({ doc }: EditorState, marks: LineMark[]) {
  const lines = marks.map(({ at, class: name, title }) =>
    Decoration.line({ class: name, attributes: title ? { title } : {} }).range(
      doc.lineAt(Math.min(at, doc.length)).from,
    ),
  );
  return replaceMarks.of(Decoration.set(lines, true));
}
