/** Opening things, and keeping what the user makes. Whatever is opened starts a draft of its own. */
import { batch, signal } from "@preact/signals";
import { exampleRepro, FIRST_EXAMPLE } from "../examples/gallery";
import type { Repro, Sources } from "../worker/types";
import { listDrafts, newDraftId, readDraft, saveDraft } from "./drafts";
import { attempt, changeView, listing, notice, project, view, workspace } from "./page";
import { readView } from "./view";

const TAB_DRAFT_KEY = "relay-playground:draft";
/** Larger drafts are saved after a pause, the others at once. */
const SAVED_AT_ONCE = 200_000;
const SAVE_DELAY_MS = 1000;

/** Changes when something else is opened, but not with edits. `hint` says what to look at in an example. */
export const opened = signal<{ draftId: string; hint?: string | undefined }>();

/** The project as it was opened or shared. While it is unchanged there is nothing to save. */
let pristine = project.peek();
let isDraft = false;
let saveTimer: ReturnType<typeof setTimeout> | undefined;

const isLink = (fragment: string) => /^#v\d+\./.test(fragment);
const forgetLink = () => location.hash && history.replaceState(null, "", location.pathname + location.search);

export const currentRepro = (): Repro => ({ ...project.peek(), view: view.peek() });

function save() {
  clearTimeout(saveTimer);
  saveTimer = undefined;
  const id = opened.peek()?.draftId;
  if (!id) return;
  void attempt("The draft could not be saved", async () => {
    await Promise.all([saveDraft(id, currentRepro()), sessionStorage.setItem(TAB_DRAFT_KEY, id)]);
  });
}

function saveSoon() {
  isDraft = true;
  clearTimeout(saveTimer);
  const { source, setup } = project.peek();
  const holdsTensors = Object.values({ ...setup.inputs, ...setup.weights }).some((data) => "tensor" in data);
  if (source.length < SAVED_AT_ONCE && !holdsTensors) save();
  else saveTimer = setTimeout(save, SAVE_DELAY_MS);
}

const flush = () => saveTimer && save();

interface Opening {
  draftId?: string;
  hint?: string;
  /** For what has no other copy in the browser, such as a file. */
  saveNow?: boolean;
  keepLink?: boolean;
}

export function open({ view: json, ...rest }: Repro, { draftId, hint, saveNow, keepLink }: Opening = {}) {
  flush();
  if (!keepLink) forgetLink();
  isDraft = false;
  batch(() => {
    workspace.replace(rest);
    pristine = project.peek();
    view.value = readView(json);
    listing.value = undefined;
    opened.value = { draftId: draftId ?? newDraftId(), hint };
  });
  if (draftId || saveNow) saveSoon();
}

export async function openDraft(draftId: string): Promise<boolean> {
  const draft = await readDraft(draftId);
  if (draft) open(draft, { draftId });
  return draft !== undefined;
}

const givenTensors = (sources: Sources = {}) =>
  Object.fromEntries(Object.entries(sources).filter(([, data]) => "tensor" in data));

/** Another program has been pasted over the text: the choices that were made for the old one no longer apply. */
export function replaceSource(source: string) {
  const { inputs, weights } = project.peek().setup;
  batch(() => {
    workspace.update({ source, setup: { inputs: givenTensors(inputs), weights: givenTensors(weights) } });
    changeView({ stage: null, diffFrom: null });
    listing.value = undefined;
    opened.value = { draftId: opened.peek()?.draftId ?? newDraftId() };
  });
}

async function openLink(): Promise<boolean> {
  let isOpen = false;
  await attempt("This link could not be opened", async () => {
    open(await workspace.call("decodeLink", location.hash), { keepLink: true });
    isOpen = true;
  });
  return isOpen;
}

/** This tab's draft; a new tab continues from the newest, as a copy, so that two tabs never overwrite each other. */
async function restoreDraft(): Promise<boolean> {
  const own = sessionStorage.getItem(TAB_DRAFT_KEY);
  if (own && (await openDraft(own))) return true;
  const [newest] = await listDrafts();
  const draft = newest && (await readDraft(newest.id));
  if (draft) open(draft);
  return draft !== undefined;
}

export async function openFirstDocument() {
  const isOpen = (isLink(location.hash) && (await openLink())) || (await restoreDraft().catch(() => false));
  if (!isOpen) open(exampleRepro(FIRST_EXAMPLE), { hint: FIRST_EXAMPLE.hint });

  project.subscribe((now) => {
    if (now === pristine) return;
    forgetLink();
    saveSoon();
  });
  view.subscribe(({ second }) => (isDraft || second !== "") && saveSoon());
  addEventListener("hashchange", () => {
    notice.value = undefined;
    if (isLink(location.hash)) void openLink();
  });
  addEventListener("pagehide", flush);
  document.addEventListener("visibilitychange", flush);
}
