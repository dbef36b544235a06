/** Opens what takes a moment to come: whatever the address names, a link, a file, a stored draft or an example. */
import { computed, signal } from "@preact/signals";
import { EXAMPLES, type Example, exampleRepro, FIRST_EXAMPLE, modelUrl } from "../examples/gallery";
import { messageOf } from "../ui/format";
import { type Address, currentAddress, lastAddress, setAddress, setLastAddress } from "./address";
import { findDraft, moves, newDraft, opened, show } from "./document";
import type { Draft } from "./drafts/draft";
import { replayJournals } from "./drafts/journal";
import { listDrafts } from "./drafts/store";
import { attempt, attemptRead, notice, workspace } from "./page";
import { EMPTY_WORK } from "./work";

interface Found {
  draft: Draft;
  address?: Address;
  hint?: string | undefined;
  isUnasked?: boolean;
  warning?: string;
}

/** The move at which a link or a model began to load. They need the wasm, which the page does not wait for. */
const loadingSince = signal<number>();
export const isLoading = computed(() => loadingSince.value === moves.value);

/** Settles when what was last asked for is open. */
export let arrived: Promise<unknown> = Promise.resolve();

const blank = (): Found => ({ draft: newDraft(EMPTY_WORK), address: { isBlank: true } });

async function fetchModel(url: string) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  const { repro, isRepro } = await workspace.call("openFile", new Uint8Array(await response.arrayBuffer()));
  const { view: _, ...project } = repro;
  return isRepro ? project : { source: repro.source, model: repro.model };
}

async function fromExample(example: Example): Promise<Found> {
  const url = modelUrl(example);
  const repro = { ...exampleRepro(example), ...(url && (await fetchModel(url))) };
  return {
    draft: newDraft(repro, { fileName: repro.model && example.file }),
    address: { example: example.title },
    hint: example.hint,
  };
}

async function newestOrExample(): Promise<Found> {
  const [newest] = await listDrafts().catch(() => []);
  const draft = newest && (await findDraft(newest.id));
  return draft ? { draft, isUnasked: true } : fromExample(FIRST_EXAMPLE);
}

async function draftSharedAs(link: string) {
  const summary = (await listDrafts()).find((summary) => summary.link === link);
  const draft = summary && (await findDraft(summary.id));
  return draft?.latest.revision === summary?.revision ? draft : undefined;
}

async function fromLink(link: string, known: Draft | undefined): Promise<Found> {
  const draft =
    known ??
    (await draftSharedAs(link).catch(() => undefined)) ??
    newDraft(await workspace.call("decodeLink", link));
  return { draft, address: { link, revision: draft.latest.revision } };
}

async function fromAddress(address: Address): Promise<Found> {
  const { link, draft: id, revision, example: title, isBlank, file } = address;
  const draft = id ? await findDraft(id).catch(() => undefined) : undefined;
  // A draft that is as it was shared is the link's document, so sharing makes no second draft.
  if (link) return fromLink(link, draft?.latest.revision === revision ? draft : undefined);
  const example = EXAMPLES.find((example) => example.title === title);
  if (draft) return { draft, address: { example: title, isBlank, file }, hint: example?.hint };
  if (file)
    return { draft: newDraft({ ...EMPTY_WORK, ...(await fetchModel(`./${file}`)) }), address: { file } };
  if (example) return fromExample(example);
  if (isBlank) return blank();
  return id ? { ...blank(), warning: "That draft is no longer stored in this browser." } : newestOrExample();
}

/** Shows what `find` gives, unless the user has opened or edited something else by then. */
function arrive(find: () => Promise<Found>, how?: "push" | "replace") {
  const move = ++moves.value;
  const arrival = find().then(
    ({ draft, address, warning, ...options }) => {
      if (move !== moves.peek()) return;
      show(draft, options);
      if (how) setAddress({ ...address, draft: draft.id }, how);
      if (warning) notice.value = { tone: "warning", message: warning };
    },
    (error) => {
      if (move === moves.peek()) throw error;
    },
  );
  arrived = arrival.catch(() => {});
  return arrival;
}

export const openBlank = () => arrive(async () => blank(), "push");

export const openExample = (example: Example) =>
  attemptRead("Could not open the example", () => arrive(() => fromExample(example), "push"));

export const openDraft = (id: string) =>
  attempt("Could not open the draft", () =>
    arrive(() => fromAddress({ draft: id }), currentAddress().draft === id ? "replace" : "push"),
  );

export function openLink(link: string) {
  setAddress({ link }, "push");
  return followAddress();
}

async function followAddress() {
  const [current, last] = [currentAddress(), lastAddress()];
  const address = current.link || current.draft || current.file ? current : last;
  // The user may go to the guide before it has opened.
  setLastAddress(address);
  const { link } = address;
  const isFirst = !opened.peek();
  const needsWasm =
    link ||
    address.file ||
    EXAMPLES.some((example) => example.title === address.example && modelUrl(example));
  if (needsWasm && isFirst) show(blank().draft);
  const arrival = arrive(() => fromAddress(address), "replace");
  if (needsWasm) loadingSince.value = moves.peek();
  try {
    await arrival;
  } catch (error) {
    loadingSince.value = undefined;
    // The link stays in the address bar, where it can be mended. The first edit gets an entry after it.
    if (link) setAddress({ link }, "replace");
    // It is itself the last, if the page was reloaded while it loaded.
    const before = last.link === link && last.file === address.file ? {} : last;
    setLastAddress(before);
    if (isFirst) await arrive(() => fromAddress(before).catch(async () => blank()));
    const subject = link ? "This link could not be opened" : "This could not be opened";
    const message = `${subject}: ${messageOf(error)}. The page shows what you had before.`;
    notice.value = { tone: "error", message, text: link && location.href };
  }
}

export async function startNavigation() {
  const replayed = replayJournals().catch(() => {});
  arrived = replayed.then(followAddress);
  await replayed;
  addEventListener("popstate", followAddress);
}
