/** The messages between the page and its worker. */

export type Request =
  /** `owner` names the playground or embed whose session is meant. */
  { id: number; owner: number; method: string; args: unknown[] } | { id: number; cancel: true };

export type Failure =
  /** The request was wrong, or the program is. */
  | "refused"
  /** The wasm trapped, and its memory can no longer be trusted. */
  | "crashed"
  /** A part of the wasm did not arrive. The call ended midway, as after a trap, but the fault is not ours. */
  | "incomplete"
  /** The wasm could not start at all. */
  | "unavailable";

export type Reply =
  { id: number; kind: "done" | "progress"; value: unknown } | { id: number; kind: Failure; message: string };

export interface Progress {
  /** From 0 to 1, where that can be known. */
  fraction: number | null;
  /** A few words on what is being done. */
  detail: string;
}

/** What a handler gives whose work takes long. After each slice it tells its progress, and hears whether to go on. */
export type Sliced<Result> = (afterSlice: (progress: Progress) => boolean) => Promise<Result>;
