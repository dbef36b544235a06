/** Small form controls. */
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./format";

interface ToggleProps {
  label: string;
  title: string;
  on: boolean;
  onChange(on: boolean): void;
}

export function Toggle({ label, title, on, onChange }: ToggleProps) {
  return (
    <button type="button" class="quiet" aria-pressed={on} title={title} onClick={() => onChange(!on)}>
      {label}
    </button>
  );
}

interface SelectProps<T> {
  label: string;
  value: T;
  options: readonly (readonly [value: T, text: string])[];
  onChange(value: T): void;
}

export function Select<T>({ label, value, options, onChange }: SelectProps<T>) {
  function choose(event: Event) {
    const option = options[(event.target as HTMLSelectElement).selectedIndex];
    if (option) onChange(option[0]);
  }
  return (
    <select aria-label={label} title={label} value={String(value)} onChange={choose}>
      {options.map(([option, text]) => (
        <option key={String(option)} value={String(option)}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface FieldProps {
  label: string;
  value: string;
  class?: string;
  placeholder?: string;
  multiline?: boolean;
  mostRows?: number;
  /** Why `value` is refused, for a caller that keeps refused text itself. */
  refusal?: string | undefined;
  /** Throws to refuse the text, which then stays in the field with the reason under it. */
  onChange(text: string): void;
}

/** A text field that keeps what is being typed, even while it does not parse or reads back differently. */
export function Field({ label, value, multiline, mostRows = 10, refusal, onChange, ...rest }: FieldProps) {
  const [text, setText] = useState(value);
  const [thrown, setProblem] = useState("");
  const problem = refusal ?? thrown;
  const isFocused = useRef(false);
  useEffect(() => {
    if (isFocused.current) return;
    setText(value);
    setProblem("");
  }, [value]);

  const props = {
    ...rest,
    "aria-label": label,
    "aria-invalid": problem !== "",
    value: text,
    spellcheck: false,
    onFocus: () => (isFocused.current = true),
    onBlur: () => (isFocused.current = false),
    onInput(event: Event) {
      const typed = (event.target as HTMLInputElement).value;
      setText(typed);
      try {
        onChange(typed);
        setProblem("");
      } catch (error) {
        setProblem(messageOf(error));
      }
    },
  };
  const rows = Math.min(mostRows, text.split("\n").length + 1);
  return (
    <>
      {multiline ? <textarea rows={rows} {...props} /> : <input type="text" {...props} />}
      {problem && <span class="field-problem">{problem}</span>}
    </>
  );
}

export function parseNumber(text: string, kind: "integer" | "number" = "number"): number {
  const value = text.trim() === "" ? Number.NaN : Number(text);
  if (kind === "integer" ? Number.isSafeInteger(value) : Number.isFinite(value)) return value;
  throw new Error(kind === "integer" ? "Not an integer" : "Not a number");
}

interface FileButtonProps {
  label?: string;
  class?: string;
  accept?: string;
  children: ComponentChildren;
  onFiles(files: File[]): void;
}

export function FileButton({ label, accept, children, onFiles, ...rest }: FileButtonProps) {
  const input = useRef<HTMLInputElement>(null);
  function take() {
    if (!input.current?.files?.length) return;
    onFiles([...input.current.files]);
    input.current.value = "";
  }
  return (
    <>
      <button type="button" aria-label={label} onClick={() => input.current?.click()} {...rest}>
        {children}
      </button>
      <input ref={input} type="file" accept={accept} multiple hidden onChange={take} />
    </>
  );
}
