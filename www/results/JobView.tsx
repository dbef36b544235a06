import type { ComponentChildren } from "preact";
import type { Job } from "../state/job";
import { WithCode } from "../ui/Messages";

interface Props<T> {
  job: Job<T>;
  /** Shown before the job has ever started. */
  idle?: ComponentChildren;
  children(value: T, wasCancelled: boolean): ComponentChildren;
}

/** A job's progress with Cancel, its failure, or its result. */
export function JobView<T>({ job, idle, children }: Props<T>) {
  const state = job.state.value;
  switch (state.status) {
    case "idle":
      return idle;
    case "working":
      return (
        <p class="row working">
          <progress
            aria-label="Progress"
            {...(state.progress.fraction !== null && { value: state.progress.fraction })}
          />
          <button type="button" onClick={() => job.cancel()}>
            Cancel
          </button>
          <span class="muted">{state.progress.detail}</span>
        </p>
      );
    case "failed":
      return job.isStale.value ? (
        idle
      ) : (
        <Callout tone="error">
          <WithCode text={state.message} />
        </Callout>
      );
    case "done":
      return (
        <>
          {job.isStale.value && (
            <Callout tone="note">Out of date: the program, its passes or its inputs have changed.</Callout>
          )}
          {children(state.value, state.wasCancelled)}
        </>
      );
  }
}

interface CalloutProps {
  tone: "good" | "note" | "warning" | "error";
  children: ComponentChildren;
}

export function Callout({ tone, children }: CalloutProps) {
  return (
    <div class={`callout ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <p>{children}</p>
    </div>
  );
}

/** Says that numbers rest on made-up constants. */
export function StandInWarning({ when }: { when: boolean }) {
  if (!when) return null;
  return (
    <Callout tone="warning">
      <b>Stand-in constants.</b> The source lacks their data, so seeded values were used. These are not your
      model's numbers.
    </Callout>
  );
}
