import { useState } from "preact/hooks";
import { EXAMPLES, exampleRepro } from "../examples/gallery";
import { open, openDraft, opened } from "../state/document";
import { deleteDraft, listDrafts } from "../state/drafts";
import { openFiles } from "../state/files";
import { attempt } from "../state/page";
import { copyIframe, downloadRepro, pinnedRepro, share } from "../state/share";
import { EMPTY_PROJECT } from "../state/workspace";
import { FileButton } from "../ui/controls";
import { formatSize } from "../ui/format";
import { Icon, IconButton } from "../ui/Icon";
import { Menu, MenuItem } from "../ui/Menu";
import { useAsync } from "../ui/useAsync";
import { copyBugReport } from "./Notices";
import { toggleTheme } from "./theme";

export function Header() {
  return (
    <header class="top">
      <h1>
        <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" />
        Relay Playground
      </h1>
      <nav aria-label="Documents">
        <Menu label="Examples" wide>
          {EXAMPLES.map((example) => (
            <MenuItem
              key={example.title}
              title={example.title}
              detail={example.hint}
              onClick={() => open(exampleRepro(example), { hint: example.hint })}
            />
          ))}
        </Menu>
        <Menu label="Drafts">
          <Drafts />
        </Menu>
        <FileButton class="quiet" onFiles={openFiles}>
          Open…
        </FileButton>
        <a class="button quiet" href="guide.html">
          Guide
        </a>
      </nav>
      <IconButton icon="theme" label="Switch between light and dark" onClick={toggleTheme} />
      <button type="button" onClick={share}>
        <Icon name="link" />
        Share
      </button>
      <Menu label="More ways to export" icon="more">
        <MenuItem
          title="Copy as bug report"
          detail="Markdown with the link, the IR, the results and a TVM script"
          onClick={copyBugReport}
        />
        <MenuItem title="Copy as iframe" detail="A live example for another page" onClick={copyIframe} />
        <MenuItem
          title="Download repro file"
          detail="Source, passes and data in one file"
          onClick={() => attempt("Could not save the repro", async () => downloadRepro(await pinnedRepro()))}
        />
      </Menu>
    </header>
  );
}

function Drafts() {
  const [deleted, setDeleted] = useState(0);
  const { value: drafts = [], error } = useAsync(listDrafts, [deleted]);
  function remove(event: Event, id: string) {
    event.stopPropagation();
    void attempt("Could not delete the draft", () => deleteDraft(id).then(() => setDeleted(deleted + 1)));
  }
  return (
    <>
      <MenuItem
        title="New draft"
        detail={error ?? "Your edits are kept in this browser"}
        onClick={() => open({ ...EMPTY_PROJECT, view: null })}
      />
      {drafts.map(({ id, title, savedAt, characters }) => {
        const when = new Date(savedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
        const isOpen = id === opened.value?.draftId;
        return (
          <div key={id} class="draft" role="none">
            <MenuItem
              title={title}
              detail={`${when} · ${formatSize(characters)}${isOpen ? " · open" : ""}`}
              onClick={() => attempt("Could not open the draft", () => openDraft(id))}
            />
            {!isOpen && (
              <button
                type="button"
                role="menuitem"
                class="quiet square"
                aria-label={`Delete the draft of ${when}`}
                onClick={(event) => remove(event, id)}
              >
                <Icon name="close" />
              </button>
            )}
          </div>
        );
      })}
    </>
  );
}
