import { EXAMPLES } from "../examples/gallery";
import { openFiles } from "../state/files";
import { openExample } from "../state/navigation";
import { attempt } from "../state/page";
import { copyIframe, downloadRepro, pinnedRepro, share } from "../state/share";
import { FileButton } from "../ui/controls";
import { Icon, IconButton } from "../ui/Icon";
import { Menu, MenuItem } from "../ui/Menu";
import { Drafts } from "./Drafts";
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
              onClick={() => openExample(example)}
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
