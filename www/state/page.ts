/** The state of the playground page. */
import { computed, effect, signal } from "@preact/signals";
import { messageOf } from "../ui/format";
import { Engine } from "../worker/engine";
import type { Catalog, Listing, PassSpec } from "../worker/types";
import { stageAt } from "./stages";
import { readView, type View } from "./view";
import { Workspace } from "./workspace";

export const workspace = new Workspace(new Engine());
export const { project, build } = workspace;

export const view = signal(readView(null));
export const stage = computed(() => stageAt(build.value, view.value.stage));
export const passes = computed(() => project.value.passes);

export const catalog = signal<Catalog>({ operators: [], passes: [], missing: [] });

/** The text of a stage. It outlives its build while the user types through a syntax error. */
export const listing = signal<Listing & { stage: number; lines: string[] }>();

export interface Notice {
  tone: "note" | "warning" | "error";
  message: string;
  /** A line for each of several things, such as files. */
  details?: string[];
  /** Text to copy by hand, such as what the clipboard refused. */
  text?: string | undefined;
  /** The notice goes when its action no longer `holds`. */
  action?: { label: string; perform(): void; holds?(): boolean };
}

export const notice = signal<Notice>();

effect(() => {
  if (notice.value?.action?.holds?.() === false) notice.value = undefined;
});

export function notify(message: string, action?: Notice["action"]) {
  notice.value = { tone: "note", message, ...(action && { action }) };
}

/** Says what the last step did, and offers to undo it for as long as it is the last. */
export function notifyUndoable(message: string) {
  const lastStep = () => workspace.history.value.back.value.at(-1);
  const step = lastStep();
  notify(message, { label: "Undo", perform: () => workspace.move("undo"), holds: () => lastStep() === step });
}

/** Does something that the user asked for, and says so if it fails. */
export async function attempt(subject: string, action: () => Promise<unknown>) {
  try {
    await action();
  } catch (error) {
    notice.value = { tone: "error", message: `${subject}: ${messageOf(error)}` };
  }
}

const reads = signal(0);
/** While a file or an example is on its way in. The first model waits for the importers' download. */
export const isReading = computed(() => reads.value > 0);

/** `attempt`, for such a read. */
export async function attemptRead(subject: string, read: () => Promise<unknown>) {
  reads.value = reads.peek() + 1;
  await attempt(subject, read);
  reads.value = reads.peek() - 1;
}

export function changeView(change: Partial<View>) {
  view.value = { ...view.peek(), ...change };
}

/** Replaces the list, and shows the stage at `position`. */
export function setPasses(list: PassSpec[], position: number | null = null, typingIn?: string) {
  workspace.update({ passes: list }, typingIn);
  changeView({ stage: position === list.length - 1 ? null : position, diffFrom: null });
}

export function replacePasses(list: PassSpec[], message: string) {
  setPasses(list);
  notifyUndoable(message);
}

export function followBuilds() {
  build.subscribe(async () => {
    if (catalog.peek().passes.length > 0) return;
    // A worker that cannot start is reported by the compilation.
    catalog.value = await workspace.call("catalog").catch(() => catalog.peek());
  });
  effect(() => {
    const [shownBuild, shown] = [build.value, stage.value];
    if (!shownBuild?.loaded) return;
    const isCurrent = () => build.peek() === shownBuild && stage.peek() === shown;
    workspace.ask("listing", [shown]).then(
      (answer) => {
        if (isCurrent())
          listing.value = { ...answer, stage: shown, lines: answer.text.trimEnd().split("\n") };
      },
      (error) => {
        if (isCurrent()) notice.value = { tone: "error", message: messageOf(error) };
      },
    );
  });
}
