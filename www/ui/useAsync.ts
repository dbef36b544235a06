import { useEffect, useState } from "preact/hooks";
import { messageOf } from "./format";

export interface Async<T> {
  /** The latest answer; the previous one stays while the next is computed. */
  value?: T | undefined;
  error?: string;
  pending: boolean;
}

/** Computes again when `inputs` change, and drops answers that come too late. */
export function useAsync<T>(compute: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Async<T> {
  const [state, setState] = useState<Async<T>>({ pending: true });
  useEffect(() => {
    const controller = new AbortController();
    const finish = (result: Async<T>) => controller.signal.aborted || setState(result);
    setState(({ value }) => ({ value, pending: true }));
    compute(controller.signal).then(
      (value) => finish({ value, pending: false }),
      (error) => finish({ error: messageOf(error), pending: false }),
    );
    return () => controller.abort();
  }, inputs);
  return state;
}
