import { render } from "preact";
import { Workspace } from "../state/workspace";
import style from "../styles/embed.css?inline";
import { Engine } from "../worker/engine";
import { type Content, Embed } from "./Embed";

/** Embeds share a worker, so one that never finishes must not keep it from the others. */
const SILENCE_LIMIT_MS = 15_000;

const engine = new Engine(SILENCE_LIMIT_MS);
const sheet = new CSSStyleSheet();
sheet.replaceSync(style);

/** Gives the function that undoes it. */
export function mount(root: ShadowRoot, content: Content): () => void {
  const workspace = new Workspace(engine);
  const container = document.createElement("div");
  root.adoptedStyleSheets = [sheet];
  root.replaceChildren(container);
  render(<Embed workspace={workspace} content={content} />, container);
  return () => {
    render(null, container);
    void workspace.close();
  };
}
