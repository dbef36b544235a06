/** The selected nodes, and what they came from and became. */
import { computed, signal } from "@preact/signals";
import type { Place, Trace } from "../worker/types";
import { build, stage, workspace } from "./page";

interface Selection extends Trace {
  /** The stage in which it was made, and the line, if it was made on one. */
  stage: number;
  line?: number | undefined;
}

export const selection = signal<Selection>();

/** The selection's nodes in the stage that is shown. */
export const litNodes = computed(() => new Set(selection.value?.stages[stage.value]?.nodes));

/** A place that the source editor should scroll to. */
export const revealed = signal<{ place: Place; focus: boolean }>();

let lastRequest = 0;

export function clearSelection() {
  lastRequest++;
  selection.value = undefined;
}

build.subscribe(clearSelection);

async function trace(from: number, nodes: number[] | Promise<number[]>, line?: number) {
  const request = ++lastRequest;
  // The line moves at once, so that a key pressed before the worker answers starts from it.
  if (line !== undefined)
    selection.value = { stages: [], places: [], ...selection.peek(), stage: from, line };
  try {
    const answer = await workspace.ask("trace", [from, await nodes]);
    if (request !== lastRequest) return;
    const isEmpty = line === undefined && answer.stages[from]?.nodes.length === 0;
    selection.value = isEmpty ? undefined : { ...answer, stage: from, line };
    return answer;
  } catch {
    // The source has errors, which are shown already, so there is nothing to select.
    selection.value = undefined;
  }
}

export async function selectNodes(from: number, nodes: number[], line?: number) {
  const place = (await trace(from, nodes, line))?.places[0];
  if (place) revealed.value = { place, focus: false };
}

export function selectSource(from: number, to: number) {
  void trace(0, workspace.ask("nodesBetween", [from, to]));
}
