/** Completes operators, their attributes and those attributes' values, dtypes, and names already in the text. */
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { DTYPES } from "../tensors/elements";
import type { OperatorEntry } from "../worker/types";

/** How much text before the cursor is searched for the open call and for names. */
const LOOK_BACK = 20_000;

const choices = (labels: Iterable<string>) => [...new Set(labels)].map((label) => ({ label }));

export function complete(context: CompletionContext, operators: OperatorEntry[]): CompletionResult | null {
  const word = context.matchBefore(/[%@]?[\w.]*/);
  if (!word) return null;
  const before = context.state.sliceDoc(Math.max(0, word.from - LOOK_BACK), word.from);
  const isInComment =
    before.lastIndexOf("/*") > before.lastIndexOf("*/") || /(\/\/|#).*$/.test(before.slice(-200));
  if (isInComment || /^[\d.]/.test(word.text)) return null;

  const name = openCall(before);
  const operator = operators.find((operator) => operator.name === name);
  const quotedAttr = /(\w+)="$/.exec(before.slice(-100))?.[1];
  if (word.text === "" && !quotedAttr && !context.explicit) return null;
  const offer = (options: Completion[]) => ({ from: word.from, options, validFor: /^[\w.]+$/ });

  if (quotedAttr) {
    const attr = operator?.attrs.find((attr) => attr.name === quotedAttr);
    return offer(choices(quotedAttr.endsWith("dtype") ? DTYPES : (attr?.choices ?? [])));
  }
  if (/^[%@]/.test(word.text)) return offer(choices(before.match(/[%@][A-Za-z_]\w*/g) ?? []));
  if (/Tensor\[\([^()]*\),\s*$/.test(before.slice(-200))) return offer(choices(DTYPES));
  return offer([...(operator?.attrs.map(attrCompletion) ?? []), ...operators.map(operatorCompletion)]);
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

function attrCompletion(attr: OperatorEntry["attrs"][number]): Completion {
  const detail = attr.default ? `${attr.kind}; default ${attr.default}` : `${attr.kind}; required`;
  return { label: attr.name, apply: `${attr.name}=`, detail, boost: 50 };
}

function operatorCompletion({ name, args, summary }: OperatorEntry): Completion {
  return { label: name, detail: `(${args.join(", ")})`, info: summary };
}
