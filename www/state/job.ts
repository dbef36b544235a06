import { computed, signal } from "@preact/signals";
import { messageOf } from "../ui/format";
import type { Control } from "../worker/engine";
import type { Progress } from "../worker/protocol";
import { requireAcceptedData } from "./slots";
import type { Workspace } from "./workspace";

export type JobState<T> =
  | { status: "idle" }
  | { status: "working"; progress: Progress }
  | { status: "failed"; message: string }
  /** A cancelled job gives what it had so far. */
  | { status: "done"; value: T; wasCancelled: boolean };

/** Long work on a project: a run, a verification, a reduction. Editing the project abandons it. */
export class Job<T> {
  readonly state = signal<JobState<T>>({ status: "idle" });
  /** Whether the project has changed since the job began. */
  readonly isStale = computed(() => this.begunAt.value !== this.workspace.edits.value);

  private readonly begunAt = signal<number>();
  private controller: AbortController | undefined;

  constructor(private readonly workspace: Workspace) {
    workspace.edits.subscribe(() => this.controller && this.reset());
  }

  start(work: (control: Control) => Promise<T>) {
    return this.startOnAnySource(async (control) => {
      const build = await this.workspace.ready();
      const error = build.diagnostics.find(({ severity }) => severity === "error");
      const where = this.workspace.project.peek().model ? "" : ` on line ${error?.place?.line ?? 1}`;
      if (!build.loaded) throw new Error(`The source has an error${where}: ${error?.message}`);
      return work(control);
    });
  }

  async startOnAnySource(work: (control: Control) => Promise<T>) {
    this.cancel();
    const controller = new AbortController();
    const report = (state: JobState<T>) => {
      if (this.controller === controller) this.state.value = state;
    };
    const onProgress = (progress: Progress) => report({ status: "working", progress });
    this.controller = controller;
    this.begunAt.value = this.workspace.edits.peek();
    onProgress({ fraction: null, detail: "" });
    try {
      const build = await this.workspace.ready();
      requireAcceptedData(this.workspace.project.peek(), build);
      const value = await work({ signal: controller.signal, onProgress });
      report({ status: "done", value, wasCancelled: controller.signal.aborted });
    } catch (error) {
      report({ status: "failed", message: controller.signal.aborted ? "Cancelled." : messageOf(error) });
    }
    if (this.controller === controller) this.controller = undefined;
  }

  cancel() {
    this.controller?.abort();
  }

  reset() {
    this.cancel();
    this.controller = undefined;
    this.state.value = { status: "idle" };
  }
}
