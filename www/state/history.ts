/** The undo history of one document. A step may change its text, its passes and its data at once. */
import { signal } from "@preact/signals";
import { applySplice, type Splice, spliceBetween } from "../ui/splice";

/** The way to another state. Text is kept as a difference, since a source can be many megabytes. */
interface Step<State> {
  text: Splice;
  rest: Omit<State, "source">;
}

const MOST_STEPS = 500;
/** Typing in one place is one step, until it pauses for this long. */
const PAUSE_MS = 800;

function stepTo<State extends { source: string }>({ source, ...rest }: State, from: State): Step<State> {
  return { text: spliceBetween(from.source, source), rest };
}

function take<State extends { source: string }>({ text, rest }: Step<State>, from: State): State {
  return { ...rest, source: applySplice(from.source, text) } as State;
}

export class History<State extends { source: string }> {
  readonly back = signal<Step<State>[]>([]);
  readonly forward = signal<Step<State>[]>([]);

  private typing: { place: string; at: number } | undefined;

  /** `typingIn` names the editor or field, if the change is a keystroke. */
  record(before: State, after: State, typingIn?: string) {
    const [steps, at] = [this.back.peek(), performance.now()];
    const goesOn = this.typing && this.typing.place === typingIn && at - this.typing.at < PAUSE_MS;
    const last = goesOn ? steps.at(-1) : undefined;
    const step = stepTo(last ? take(last, before) : before, after);
    this.back.value = [...(last ? steps.slice(0, -1) : steps), step].slice(-MOST_STEPS);
    this.forward.value = [];
    this.typing = typingIn === undefined ? undefined : { place: typingIn, at };
  }

  /** The state one step away from `now`, if there is one. */
  move(direction: "undo" | "redo", now: State): State | undefined {
    const [from, to] = direction === "undo" ? [this.back, this.forward] : [this.forward, this.back];
    const step = from.peek().at(-1);
    if (!step) return undefined;
    const state = take(step, now);
    from.value = from.peek().slice(0, -1);
    to.value = [...to.peek(), stepTo(now, state)];
    this.typing = undefined;
    return state;
  }
}
