/** The document that is open: whatever is opened is one of its own, and edits go to it alone. */
import { batch, effect, signal } from "@preact/signals";
import { messageOf, plural } from "../ui/format";
import type { Repro } from "../worker/types";
import { type Address, currentAddress, setAddress } from "./address";
import { Draft, type DraftListener } from "./drafts/draft";
import { newId, readDraft } from "./drafts/store";
import { changeView, listing, notice, notify, project, view, workspace } from "./page";
import { readView } from "./view";
import { choicesOf, tensorOf, titleOf, type Work, withChoices, withOtherSource, workOf } from "./work";

/** Changes when something else is opened, but not with edits. `hint` says what to look at in an example. */
export const opened = signal<{ draftId: string; hint?: string | undefined }>();

/** What the user calls the open document. */
export const draftName = signal("");

/** Grows when the user opens or edits something, after which what was still on its way must not open. */
export const moves = signal(0);

/** This many documents keep their undo history while others are open. Each may hold a model. */
const MOST_RECENT = 8;

/** The open one first. */
let recent: Draft[] = [];
/** A new tab shows the newest draft, which the user did not ask for. */
let unasked: Draft | undefined;

export const openDraftId = () => recent[0]?.id;

const listener: DraftListener = {
  onCopied(draft, oldId) {
    if (draft === recent[0]) draftName.value = draft.latest.content.name;
    if (currentAddress().draft === oldId) setAddress({ draft: draft.id }, "replace");
    const message = "Another tab has changed this draft, so your edits here go to a copy. Drafts has both.";
    notice.value = { tone: "warning", message };
  },
  onFailure(error) {
    notice.value = { tone: "error", message: `The draft could not be saved: ${messageOf(error)}` };
  },
};

export function newDraft(repro: Repro, more: Partial<Work> = {}): Draft {
  const content = { work: { ...workOf(repro), ...more }, view: readView(repro.view), name: "" };
  return new Draft(newId(), { content }, listener);
}

export async function findDraft(id: string): Promise<Draft | undefined> {
  const known = recent.find((draft) => draft.id === id);
  if (known && !(await known.isOutdated().catch(() => false))) return known;
  const stored = await readDraft(id);
  return stored && new Draft(id, stored, listener);
}

export function forgetDraft(id: string) {
  recent = recent.filter((draft, index) => index === 0 || draft.id !== id);
}

/** Puts a document on the page. The address is the caller's to set. */
export function show(
  draft: Draft,
  { hint, isUnasked }: { hint?: string | undefined; isUnasked?: boolean } = {},
) {
  moves.value++;
  if (draft === recent[0]) return;
  void recent[0]?.save();
  const others = recent.filter(({ id }) => id !== draft.id);
  recent = [draft, ...others].filter(({ isSaved }, index) => index < MOST_RECENT || !isSaved);
  unasked = isUnasked ? draft : undefined;
  const { content } = draft.latest;
  batch(() => {
    workspace.replace(content.work, draft.history);
    view.value = content.view;
    draftName.value = content.name;
    listing.value = undefined;
    opened.value = { draftId: draft.id, hint };
    if (!notice.peek()?.action) notice.value = undefined;
  });
}

interface Opening extends Pick<Address, "example" | "isBlank"> {
  hint?: string;
  fileName?: string;
  /** For what has no other copy in the browser, such as a file. */
  saveNow?: boolean;
}

/** Opens it as a new document, from which Back returns. */
export function open(repro: Repro, { hint, fileName, saveNow, ...address }: Opening = {}) {
  const draft = newDraft(repro, { fileName });
  show(draft, { hint });
  setAddress({ ...address, draft: draft.id }, "push");
  if (saveNow) draft.edit({});
}

/** Makes the address name the open document. An entry that names another, such as a damaged link, is left to it. */
function nameInAddress(draft: Draft, address: Address) {
  setAddress({ ...address, draft: draft.id }, currentAddress().draft === draft.id ? "replace" : "push");
}

/** Puts the link to `work` in the address bar, unless the user has gone on since it was made. */
export function showLink(link: string, work: Work) {
  const [draft] = recent;
  if (draft?.latest.content.work !== work) return;
  nameInAddress(draft, { link, revision: draft.latest.revision });
  draft.noteLink(link);
}

/** Another program has been pasted over the text. */
export function replaceSource(source: string) {
  const [draft, before] = [recent[0], project.peek()];
  if (!draft) return;
  batch(() => {
    if (draft === unasked) {
      draft.branch("");
      draftName.value = "";
    }
    workspace.update(withOtherSource(before, source));
    changeView({ stage: null, diffFrom: null });
    listing.value = undefined;
    opened.value = { draftId: opened.peek()?.draftId ?? draft.id };
  });
  const { setup } = project.peek();
  const given = choicesOf(before).filter(tensorOf);
  if (given.length === 0 || setup === before.setup) return;
  notify(`The new text does not get the ${plural(given.length, "tensor")} that you gave the old one.`, {
    label: "Keep the data",
    perform: () => workspace.update(withChoices(project.peek(), given)),
    holds: () => project.value.setup === setup,
  });
}

/** Stores edits, and secures those that are not stored yet when the page goes. */
export function keepEdits() {
  effect(() => {
    const now = { work: project.value, view: view.value, name: draftName.value };
    const [draft] = recent;
    if (!draft) return;
    document.title = `${now.name.trim() || titleOf(now.work)} · Relay Playground`;
    const old = draft.latest.content;
    // The second program of Compare is typed text, though the view holds it.
    if (now.work === old.work && now.name === old.name && now.view.second === old.view.second) {
      if (now.view !== old.view) draft.look(now.view);
      return;
    }
    moves.value = moves.peek() + 1;
    unasked = undefined;
    const { draft: named, link, example, isBlank } = currentAddress();
    if (named !== draft.id || link || example || isBlank) nameInAddress(draft, {});
    draft.edit(now);
  });

  const secure = () => recent.map((draft) => draft.secure()).every(Boolean);
  addEventListener("beforeunload", (event) => secure() || event.preventDefault());
  addEventListener("pagehide", secure);
  document.addEventListener("visibilitychange", secure);
}
