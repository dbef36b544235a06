/** The keys that act on a whole document, on the page and in an embed. */
import type { Workspace } from "./workspace";

/** A form field undoes its own typing, which reaches the document as an edit like any other. */
const isInField = (event: Event) =>
  event.target instanceof Element && event.target.matches("textarea, input[type=text], input[type=search]");

export function listenForKeys(target: HTMLElement, workspace: Workspace, run: () => void) {
  function move(event: Event, direction: "undo" | "redo") {
    if (event.defaultPrevented || isInField(event)) return;
    event.preventDefault();
    workspace.move(direction);
  }
  target.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    // On a layout without Latin letters, the key's place decides.
    const key = /^[ -~]+$/.test(event.key) ? event.key.toLowerCase() : event.code.slice(3).toLowerCase();
    if (key === "enter") run();
    if (key === "z") move(event, event.shiftKey ? "redo" : "undo");
    if (key === "y" && event.ctrlKey) move(event, "redo");
  });
  // The browser's Edit menu, and a phone's gestures.
  target.addEventListener("beforeinput", (event) => {
    if (event.inputType === "historyUndo") move(event, "undo");
    if (event.inputType === "historyRedo") move(event, "redo");
  });
}
