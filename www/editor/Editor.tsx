import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { type Extension, type Text, Transaction } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  keymap,
  lineNumbers,
  placeholder,
  type ViewUpdate,
} from "@codemirror/view";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Diagnostic, Hover, OperatorEntry, Place } from "../worker/types";
import { complete } from "./completion";
import { highlighting } from "./highlight";
import { typeOnHover } from "./hover";
import { type LineMark, lineMarks, setLineMarks } from "./marks";
import { metadataFold } from "./metadata";
import { theme } from "./theme";

interface Props {
  /** When this differs from what `onChange` last gave, it replaces the text as one step that can be undone. */
  text: string;
  diagnostics: Diagnostic[] | undefined;
  operators: OperatorEntry[];
  marks?: LineMark[];
  reveal?: { place: Place; focus: boolean } | undefined;
  /** `isReplaced` if nothing of the old text is left. */
  onChange(text: string, isReplaced: boolean): void;
  onHover(position: number): Promise<Hover | undefined>;
  /** The user moved the cursor to these lines. */
  onCursor?(from: number, to: number): void;
  /** True if the pasted text was taken for something else, and must not go into the editor. */
  onPaste?(text: string): boolean;
}

export function Editor(props: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  const held = useRef(props.text);
  latest.current = props;

  useLayoutEffect(() => {
    if (!parent.current) return;
    const report = (update: ViewUpdate) =>
      (held.current = reportUpdate(update, latest.current) ?? held.current);
    const editor = new EditorView({
      parent: parent.current,
      doc: props.text,
      extensions: [extensions(() => latest.current), EditorView.updateListener.of(report)],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    if (held.current === props.text || !view.current) return;
    held.current = props.text;
    const changes = { from: 0, to: view.current.state.doc.length, insert: props.text };
    view.current.dispatch({ changes, annotations: [Transaction.remote.of(true), isolateHistory.of("full")] });
  }, [props.text]);

  useEffect(() => {
    const editor = view.current;
    editor?.dispatch(setDiagnostics(editor.state, squiggles(props.diagnostics ?? [], editor.state.doc)));
  }, [props.diagnostics]);

  useEffect(() => {
    view.current?.dispatch({ effects: setLineMarks(view.current.state, props.marks ?? []) });
  }, [props.marks]);

  useEffect(() => {
    if (!view.current || !props.reveal) return;
    const { place, focus } = props.reveal;
    const anchor = Math.min(place.from, view.current.state.doc.length);
    if (!focus) return scrollTo(view.current, anchor);
    view.current.dispatch({ selection: { anchor }, scrollIntoView: true });
    view.current.focus();
  }, [props.reveal]);

  return <div ref={parent} class="editor" />;
}

/** Scrolls only the editor; CodeMirror's own way would also move the page on a phone. */
function scrollTo(view: EditorView, position: number) {
  const { top, bottom } = view.lineBlockAt(position);
  const { scrollTop, clientHeight } = view.scrollDOM;
  if (top < scrollTop || bottom > scrollTop + clientHeight) view.scrollDOM.scrollTop = top - clientHeight / 3;
}

function squiggles(diagnostics: Diagnostic[], { length }: Text) {
  return diagnostics.flatMap(({ severity, message, place }) =>
    place && severity !== "note"
      ? [{ severity, message, from: Math.min(place.from, length), to: Math.min(place.to, length) }]
      : [],
  );
}

/** Gives the new text, if it changed. */
function reportUpdate({ state, startState, docChanged, changes, transactions }: ViewUpdate, props: Props) {
  if (transactions.some((transaction) => transaction.annotation(Transaction.remote))) return undefined;
  if (docChanged) {
    const text = state.doc.toString();
    props.onChange(
      text,
      startState.doc.length === 0 || changes.touchesRange(1, startState.doc.length - 1) === "cover",
    );
    return text;
  }
  if (transactions.some((transaction) => transaction.isUserEvent("select"))) {
    const line = state.doc.lineAt(state.selection.main.head);
    props.onCursor?.(line.from, line.to);
  }
  return undefined;
}

function extensions(props: () => Props): Extension {
  return [
    EditorView.contentAttributes.of({ "aria-label": "Relay source", tabindex: "0" }),
    placeholder("Paste Relay or a TorchScript graph, or drop a file."),
    theme,
    highlighting,
    metadataFold,
    lineMarks,
    lineNumbers(),
    highlightActiveLineGutter(),
    EditorView.lineWrapping,
    history(),
    bracketMatching(),
    autocompletion({ icons: false, override: [(context) => complete(context, props().operators)] }),
    typeOnHover((position) => props().onHover(position)),
    // Mod-Enter and dropped files are for the page, which hears them when they bubble.
    keymap.of([
      { key: "Mod-Enter", run: () => true },
      ...defaultKeymap,
      ...historyKeymap,
      ...searchKeymap,
      ...lintKeymap,
    ]),
    EditorView.domEventHandlers({
      drop: (event) => Boolean(event.dataTransfer?.files.length),
      paste: (event) => props().onPaste?.(event.clipboardData?.getData("text/plain") ?? ""),
    }),
  ];
}
