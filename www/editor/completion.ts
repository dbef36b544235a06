/** Completes keywords, types, operators, their attributes and those attributes' values, and names in the text. */
import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  completionKeymap,
  currentCompletions,
  selectedCompletion,
  selectedCompletionIndex,
} from "@codemirror/autocomplete";
import { type EditorState, type Extension, Prec } from "@codemirror/state";
import { type EditorView, keymap } from "@codemirror/view";
import { KEYWORDS, LITERALS } from "../code/tokens";
import { DTYPES } from "../tensors/elements";
import type { OperatorEntry } from "../worker/types";

type AttrEntry = OperatorEntry["attrs"][number];

/** How much text is searched for the open call, and for names: around the cursor, and at the start for the inputs. */
const SEARCHED = 50_000;
const WORD = /[%@][\p{L}\d_./]*|[\w.]*/u;
const NAME = /[%@][\p{L}_][\p{L}\d_]*(?:[./][\p{L}\d_]+)*(?::\d+)?/gu;
/** Data types and their constructors. */
const CAPITALIZED = /(?<![\w%@."])[A-Z][a-z]\w*/g;

const DATA_LAYOUTS = ["NCHW", "NHWC", "NCW", "NWC", "NCDHW", "NDHWC"];
const KERNEL_LAYOUTS = [
  "OIHW",
  "HWIO",
  "HWOI",
  "OHWI",
  "IOHW",
  "OIW",
  "WIO",
  "IOW",
  "OIDHW",
  "DHWIO",
  "IODHW",
];

export function completion(operators: () => OperatorEntry[]): Extension {
  const keys = [
    { key: "Enter", run: acceptIfMeant },
    { key: "Tab", run: acceptCompletion },
    ...completionKeymap.filter(({ key }) => key !== "Enter"),
  ];
  return [
    autocompletion({ icons: false, defaultKeymap: false, override: [(at) => complete(at, operators())] }),
    Prec.highest(keymap.of(keys)),
  ];
}

/** Enter also ends a line. So it takes a choice that the user went to, or that spells out an unfinished word. */
function acceptIfMeant(view: EditorView): boolean {
  const { state } = view;
  const { head } = state.selection.main;
  const before = state.sliceDoc(Math.max(0, head - 200), head);
  const typed = new RegExp(`(?:${WORD.source})$`, "u").exec(before)?.[0] ?? "";
  const isWhole = currentCompletions(state).some(({ label, apply = label }) => apply === typed);
  const isMeant =
    selectedCompletionIndex(state) || (!isWhole && selectedCompletion(state)?.label.includes(typed));
  return Boolean(isMeant) && acceptCompletion(view);
}

const choices = (labels: Iterable<string>) => [...new Set(labels)].map((label) => ({ label }));

function complete(context: CompletionContext, operators: OperatorEntry[]): CompletionResult | null {
  const word = context.matchBefore(WORD);
  if (!word) return null;
  const before = context.state.sliceDoc(Math.max(0, word.from - SEARCHED), word.from);
  const line = before.slice(Math.max(before.lastIndexOf("\n") + 1, before.length - 2000));
  const isInComment = before.lastIndexOf("/*") > before.lastIndexOf("*/") || /\/\/|#/.test(line);
  if (isInComment || /^%?[\d.]/.test(word.text)) return null;

  const name = openCall(before);
  const operator = operators.find((operator) => operator.name === name);
  const [, attrName, quote] = /(?<![%\w./])(\w+)=("?)$/.exec(line.slice(-100)) ?? [];
  if (word.text === "" && !quote && !context.explicit) return null;
  const offer = (options: Completion[]) => ({ from: word.from, options, validFor: /^[\w.]+$/ });
  const inText = (pattern: RegExp) => textAround(context.state, word).match(pattern) ?? [];

  if (attrName && quote) {
    const attr = operator?.attrs.find((attr) => attr.name === attrName);
    return offer(choices(stringsFor(attrName, attr)));
  }
  if (line.split('"').length % 2 === 0) return null;
  if (/^[%@]/.test(word.text)) return offer(choices(inText(NAME)));
  if (attrName) return offer(choices(LITERALS));
  if (/Tensor\[\([^()]*\),\s*$/.test(line)) return offer(choices(DTYPES));
  const types = ["Tensor", ...DTYPES, ...inText(CAPITALIZED)];
  if (/(:|->)\s*$/.test(line)) return offer(choices(["fn", ...types]));
  return offer([
    ...(operator?.attrs.map(attrCompletion) ?? []),
    ...choices([...KEYWORDS, ...LITERALS, ...types]),
    ...operators.map(operatorCompletion),
  ]);
}

/** Without the word that is being typed. */
function textAround(state: EditorState, { from, to }: { from: number; to: number }): string {
  const start = Math.max(0, from - SEARCHED);
  const parts = [
    [0, Math.min(start, SEARCHED)],
    [start, from],
    [to, to + SEARCHED],
  ] as const;
  return parts.map(([from, to]) => state.sliceDoc(from, to)).join("\n");
}

function stringsFor(name: string, attr: AttrEntry | undefined): string[] {
  if (attr?.choices.length) return attr.choices;
  if (name.endsWith("dtype")) return DTYPES;
  if (!name.endsWith("layout")) return [];
  const usual = attr?.default.replaceAll('"', "") ?? "";
  const layouts = name === "kernel_layout" ? KERNEL_LAYOUTS : DATA_LAYOUTS;
  return usual ? [usual, ...layouts.filter(({ length }) => length === usual.length)] : layouts;
}

/** The name before the innermost `(` that is still open. */
function openCall(text: string): string | undefined {
  let depth = 0;
  for (let index = text.length - 1; index >= 0 && text[index] !== ";"; index--) {
    if (text[index] === ")") depth++;
    if (text[index] === "(" && depth-- === 0)
      return /[\w.]*$/.exec(text.slice(Math.max(0, index - 80), index))?.[0];
  }
  return undefined;
}

function attrCompletion(attr: AttrEntry): Completion {
  const detail = attr.default ? `${attr.kind}; default ${attr.default}` : `${attr.kind}; required`;
  return { label: attr.name, apply: `${attr.name}=`, detail, boost: 50 };
}

function operatorCompletion({ name, args, summary }: OperatorEntry): Completion {
  return { label: name, detail: `(${args.join(", ")})`, info: summary };
}
