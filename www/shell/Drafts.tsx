import { signal } from "@preact/signals";
import { forgetDraft, openDraftId } from "../state/document";
import { type DraftSummary, deleteDraft, listDrafts } from "../state/drafts/store";
import { openBlank, openDraft } from "../state/navigation";
import { attempt, type Notice, notice, notify } from "../state/page";
import { formatSize, plural } from "../ui/format";
import { RemoveButton } from "../ui/Icon";
import { MenuItem } from "../ui/Menu";
import { useAsync } from "../ui/useAsync";

/** The drafts that were deleted since the notice that offers them back appeared. */
const deleted = signal<{ restores: (() => Promise<void>)[]; offer?: Notice | undefined }>({ restores: [] });

async function remove({ id, title }: DraftSummary) {
  const restore = await deleteDraft(id);
  forgetDraft(id);
  const earlier = deleted.peek();
  const restores = [...(earlier.offer && earlier.offer === notice.peek() ? earlier.restores : []), restore];
  const perform = () =>
    attempt("Could not restore it", () => Promise.all(restores.map((restore) => restore())));
  notify(`Deleted ${restores.length > 1 ? plural(restores.length, "draft") : `the draft “${title}”`}.`, {
    label: "Undo",
    perform,
  });
  deleted.value = { restores, offer: notice.peek() };
}

export function Drafts() {
  const { value: drafts = [], error } = useAsync(listDrafts, [deleted.value]);
  return (
    <>
      <MenuItem
        title="New draft"
        detail={error ?? "Your edits are kept in this browser"}
        onClick={openBlank}
      />
      {drafts.map((draft) => {
        const { id, title, savedAt, bytes = draft.characters } = draft;
        const when = new Date(savedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
        const isOpen = id === openDraftId();
        return (
          <div key={id} class="draft" role="none">
            <MenuItem
              title={title}
              detail={`${when} · ${formatSize(bytes)}${isOpen ? " · open" : ""}`}
              onClick={() => openDraft(id)}
            />
            {!isOpen && (
              <RemoveButton
                role="menuitem"
                label={`Delete the draft ${title}`}
                onClick={() => attempt("Could not delete the draft", () => remove(draft))}
              />
            )}
          </div>
        );
      })}
    </>
  );
}
