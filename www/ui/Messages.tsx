import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { placeLabel } from "../code/place";
import type { Place } from "../worker/types";
import { truncate } from "./format";

export interface Message {
  kind: string;
  /** Said in place of the kind. */
  badge?: string;
  message: string;
  place: Place | null;
}

interface Props<M> {
  label: string;
  messages: M[];
  /** How many are shown before the user asks for more. */
  first?: number;
  onPlace?(message: M): void;
  /** More for under a message, such as its fix. */
  extra?(message: M): ComponentChildren;
}

/** Diagnostics, remarks or hazards, each with its line of the source. */
export function Messages<M extends Message>({ label, messages, first = 50, onPlace, extra }: Props<M>) {
  const [shown, setShown] = useState(first);
  if (messages.length === 0) return null;
  return (
    <ul class="messages" aria-label={label}>
      {messages.slice(0, shown).map((item, index) => (
        <li key={index} class={item.kind}>
          <span class="badge">{item.badge ?? item.kind}</span>{" "}
          <div>
            {item.place && (
              <button type="button" class="link" onClick={() => onPlace?.(item)}>
                {placeLabel(item.place)}
                {item.kind === "error" && !item.place.name && `, column ${item.place.column}`}
              </button>
            )}{" "}
            <WithCode text={item.message} />
            {extra?.(item)}
          </div>
        </li>
      ))}
      {messages.length > shown && (
        <li>
          <button type="button" class="link" onClick={() => setShown(shown * 10)}>
            Show more ({messages.length - shown} hidden)
          </button>
        </li>
      )}
    </ul>
  );
}

const LONGEST_MESSAGE = 4000;

/** Sets what stands between backticks as code. */
export function WithCode({ text }: { text: string }) {
  return (
    <>
      {truncate(text, LONGEST_MESSAGE)
        .split(/`([^`]*)`/)
        .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </>
  );
}

interface FixProps {
  label: string;
  onApply(): void;
}

export function FixButton({ label, onApply }: FixProps) {
  return (
    <p class="row fix">
      <button type="button" title={label} onClick={onApply}>
        Apply fix
      </button>
      <span>
        <WithCode text={label} />
      </span>
    </p>
  );
}
