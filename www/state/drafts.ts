/** Drafts in IndexedDB, which unlike localStorage has room for a model. */
import { createStore, delMany, get, getMany, keys, setMany } from "idb-keyval";
import type { Repro } from "../worker/types";

export interface DraftSummary {
  id: string;
  title: string;
  savedAt: number;
  characters: number;
}

const store = createStore("relay-playground", "drafts");
/** Summaries are stored apart, so that listing drafts does not read their models. */
const summaryKey = (id: string) => `summary:${id}`;

export const newDraftId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** The first call says more about a program than its first line does. */
function titleOf(source: string): string {
  const start = source.slice(0, 20_000);
  const calls = new Set(start.match(/(?<![@%\w.:])[a-z][\w.:]{1,60}(?=\(%)/g));
  return calls.size > 0 ? [...calls].slice(0, 3).join(", ") : start.trim().slice(0, 50) || "Empty";
}

export function saveDraft(id: string, repro: Repro) {
  const summary: DraftSummary = {
    id,
    title: titleOf(repro.source),
    savedAt: Date.now(),
    characters: repro.source.length,
  };
  return setMany(
    [
      [id, repro],
      [summaryKey(id), summary],
    ],
    store,
  );
}

export const readDraft = (id: string) => get<Repro>(id, store);

export const deleteDraft = (id: string) => delMany([id, summaryKey(id)], store);

/** The newest first. */
export async function listDrafts(): Promise<DraftSummary[]> {
  const summaryKeys = (await keys<string>(store)).filter((key) => key.startsWith(summaryKey("")));
  const summaries = await getMany<DraftSummary>(summaryKeys, store);
  return summaries.filter((summary) => summary !== undefined).sort((a, b) => b.savedAt - a.savedAt);
}
