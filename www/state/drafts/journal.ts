/**
 * Edits that were not yet stored when a page was left. A browser need not finish a write to IndexedDB then, so they go
 * to localStorage, which is written at once, as a difference from what is stored. The next page applies them.
 */
import { applyPatch, type Patch, patchBetween } from "./patch";
import { type Content, newId, readDraft, type Version, writeDraft } from "./store";

interface Entry {
  id: string;
  revision: string;
  /** By the revision that each applies to. */
  patches: Record<string, Patch | undefined>;
  /** All of a small draft, for when none of those revisions is stored. */
  whole: Patch | undefined;
}

const PREFIX = "relay-playground:unsaved:";

/**
 * `stored` is known to be stored; `writing` may be by the time that the entry is read.
 * Gives false unless `latest` can be restored either way.
 */
export function writeJournal(
  writer: string,
  id: string,
  latest: Version,
  stored?: Version,
  writing?: Version,
) {
  const bases = [stored, writing].filter((base) => base !== undefined);
  const patches = Object.fromEntries(
    bases.map(({ revision, content }) => [revision, patchBetween(content, latest.content)]),
  );
  const entry: Entry = {
    id,
    revision: latest.revision,
    patches,
    whole: patchBetween(undefined, latest.content),
  };
  try {
    localStorage.setItem(PREFIX + writer, JSON.stringify(entry));
  } catch {
    return false;
  }
  return entry.whole !== undefined || (stored !== undefined && !Object.values(patches).includes(undefined));
}

export const clearJournal = (writer: string) => localStorage.removeItem(PREFIX + writer);

async function replay({ id, revision, patches, whole }: Entry) {
  const stored = await readDraft(id);
  if (stored?.revision === revision) return;
  const patch = stored && patches[stored.revision];
  const either = patch ?? whole;
  if (!either) return;
  const version = { revision, content: applyPatch(patch && stored.content, either) as Content };
  const mayReplace = (found: string) => found === revision || (Boolean(patch) && found === stored?.revision);
  if (!(await writeDraft(id, version, mayReplace))) await writeDraft(newId(), version, () => false);
}

export async function replayJournals() {
  for (const [key, entry] of Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX))) {
    await replay(JSON.parse(entry));
    localStorage.removeItem(key);
  }
}
