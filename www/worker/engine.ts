/** The page's side of the worker: calls as promises, and a restart when the worker traps or cannot be stopped. */
import { signal } from "@preact/signals";
import type { Handlers } from "./handlers";
import workerUrl from "./main.ts?worker&url";
import type { Failure, Progress, Reply, Request, Sliced } from "./protocol";

export type Method = keyof Handlers;
export type Args<M extends Method> = Parameters<Handlers[M]>;
export type Answer<M extends Method> =
  ReturnType<Handlers[M]> extends Sliced<infer R> ? R : ReturnType<Handlers[M]>;

export interface Control {
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/** "stopped" is for the call that the worker was ended over, "interrupted" for the others that were waiting. */
export class EngineError extends Error {
  constructor(
    readonly kind: Failure | "stopped" | "interrupted",
    message: string,
  ) {
    super(message);
  }
}

interface Pending extends Control {
  owner: number;
  resolve(value: unknown): void;
  reject(error: EngineError): void;
  hasReported?: boolean;
}

/** How long a cancelled job may take to end its slice. One kernel can take much longer. */
const CANCEL_GRACE_MS = 1500;

function spawn(): Worker {
  const url = new URL(workerUrl, location.href);
  if (url.origin === location.origin) return new Worker(url, { type: "module" });
  // An embed's script comes from another site. A worker cannot, but it can import from there.
  const importer = new Blob([`import ${JSON.stringify(url.href)};`], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(importer), { type: "module" });
}

export class Engine {
  /** The message of the last trap. */
  readonly crash = signal<string>();
  /** Grows with each restart, which loses every session. */
  generation = 0;

  private worker: Worker | undefined;
  private readonly pending = new Map<number, Pending>();
  private lastId = 0;
  private watchdog: ReturnType<typeof setTimeout> | undefined;

  /** Without a limit, only the user stops a call that does not answer. */
  constructor(private readonly silenceLimitMs?: number) {}

  call<M extends Method>(owner: number, method: M, args: Args<M>, control: Control = {}): Promise<Answer<M>> {
    const id = ++this.lastId;
    control.signal?.addEventListener("abort", () => this.cancel(id));
    return new Promise((resolve, reject) => {
      this.pending.set(id, { ...control, owner, resolve, reject });
      this.send({ id, owner, method, args });
      if (this.pending.size === 1) this.resetWatchdog();
    });
  }

  /** Ends the worker over the call that it is stuck in, unless that call is not `owner`'s. */
  stop(reason: string, owner?: number) {
    const stuck = [...this.pending].find(([, call]) => !call.hasReported) ?? [...this.pending][0];
    if (stuck && (owner === undefined || stuck[1].owner === owner))
      this.restart(stuck[0], new EngineError("stopped", reason));
  }

  private send(request: Request) {
    if (!this.worker) {
      this.worker = spawn();
      this.worker.onmessage = ({ data }) => this.receive(data);
      this.worker.onerror = () =>
        this.restart(0, new EngineError("unavailable", "The worker could not be loaded."));
    }
    this.worker.postMessage(request);
  }

  private receive(reply: Reply) {
    const call = this.pending.get(reply.id);
    if (!call) return;
    if (reply.kind === "progress") {
      call.hasReported = true;
      call.onProgress?.(reply.value as Progress);
    } else if ("value" in reply || reply.kind === "refused") {
      this.pending.delete(reply.id);
      if ("value" in reply) call.resolve(reply.value);
      else call.reject(new EngineError(reply.kind, reply.message));
    } else {
      if (reply.kind === "crashed") this.crash.value = reply.message;
      this.restart(reply.id, new EngineError(reply.kind, reply.message));
    }
    this.resetWatchdog();
  }

  private cancel(id: number) {
    if (!this.pending.has(id)) return;
    this.send({ id, cancel: true });
    const force = () => this.pending.has(id) && this.restart(id, new EngineError("stopped", "Cancelled."));
    setTimeout(force, CANCEL_GRACE_MS);
  }

  private restart(culprit: number, error: EngineError) {
    this.worker?.terminate();
    this.worker = undefined;
    this.generation++;
    const interrupted =
      error.kind === "unavailable" ? error : new EngineError("interrupted", "The worker restarted.");
    for (const [id, call] of this.pending) call.reject(id === culprit ? error : interrupted);
    this.pending.clear();
  }

  private resetWatchdog() {
    clearTimeout(this.watchdog);
    const limit = this.silenceLimitMs;
    if (limit) this.watchdog = setTimeout(() => this.stop(`Stopped after ${limit / 1000} seconds.`), limit);
  }
}
