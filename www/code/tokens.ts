/** Splits Relay (and TorchScript) text into coloured tokens. It accepts anything, since pastes are damaged. */

export const KEYWORDS = "def fn let if else match type free_var ref ref_read ref_write".split(" ");
export const LITERALS = ["True", "False", "None"];

const KINDS = {
  comment: /\/\*[\s\S]*?(?:\*\/|$)|\/\/.*|#(?!\[).*/,
  string: /"(?:[^"\\\n]|\\.)*"/,
  meta: /#\[\w+|\bmeta\[[\w.]+\]\[\d+\]/,
  local: /%[\p{L}\d_]+(?:\.[\p{L}_][\p{L}\d_]*)*/u,
  global: /@[\p{L}\d_.]+/u,
  keyword: new RegExp(`\\b(?:${KEYWORDS.join("|")}|graph|return)\\b`),
  type: /\b(?:Tensor|bool|u?int\d+|b?float\d+)\b/,
  number: /-?\b\d+(?:\.\d*)?(?:e[+-]?\d+)?(?:[fiuh]\d*)?|\b(?:True|False|None)\b/,
  operator: /[A-Za-z_][\w.:]{0,80}(?=\()/,
  attribute: /[A-Za-z_]\w{0,80}(?==[^=>])/,
  word: /[A-Za-z_][\w.]*/,
};

export type TokenKind = keyof typeof KINDS;

export interface Token {
  kind: TokenKind;
  from: number;
  to: number;
}

const KIND_NAMES = Object.keys(KINDS) as TokenKind[];
const TOKEN = new RegExp(KIND_NAMES.map((kind) => `(${KINDS[kind].source})`).join("|"), "gu");

export function* tokenize(text: string): Generator<Token> {
  for (const match of text.matchAll(TOKEN)) {
    const kind = KIND_NAMES.find((_, index) => match[index + 1] !== undefined);
    if (kind && kind !== "word") yield { kind, from: match.index, to: match.index + match[0].length };
  }
}

/** A printed line without its type and span comments. Strings are matched too, so that they stay whole. */
export function withoutTypeComments(line: string): string {
  return line.replace(/("(?:[^"\\]|\\.)*")| ?\/\* (?:ty|span)=.*?\*\//g, "$1");
}
