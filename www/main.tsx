/** The playground page. */
import { render } from "preact";
import { App } from "./shell/App";
import { restoreTheme } from "./shell/theme";
import { keepEdits } from "./state/document";
import { openFiles } from "./state/files";
import { run } from "./state/jobs";
import { listenForKeys } from "./state/keys";
import { startNavigation } from "./state/navigation";
import { followBuilds, workspace } from "./state/page";

function acceptDroppedFiles() {
  const { classList } = document.body;
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || classList.remove("dropping"));
  addEventListener("drop", (event) => {
    classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    void openFiles([...event.dataTransfer.files]);
  });
}

restoreTheme();
followBuilds();
acceptDroppedFiles();
listenForKeys(document.documentElement, workspace, () => void run());
render(<App />, document.body);
keepEdits();
void startNavigation();
