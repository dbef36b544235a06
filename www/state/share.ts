/** Links, repro files and other ways to take a project elsewhere. */
import { copyText, download } from "../ui/transfer";
import { EngineError } from "../worker/engine";
import type { Repro } from "../worker/types";
import { showLink } from "./document";
import { attempt, notice, notify, view, workspace } from "./page";
import { pinProject } from "./pin";
import { everythingRead } from "./reading";

export const REPRO_FILE = "repro.relay.json";

async function pinned() {
  await everythingRead();
  const [work, project] = await pinProject(workspace);
  return { work, repro: { ...project, view: view.peek() } };
}

export const pinnedRepro = async (): Promise<Repro> => (await pinned()).repro;

/** `undefined` if the project is too large for a link. */
export async function linkTo(repro: Repro, page = location.pathname): Promise<string | undefined> {
  try {
    return new URL(`${page}#${await workspace.call("encodeLink", repro)}`, location.href).href;
  } catch (error) {
    if (error instanceof EngineError && error.kind === "refused") return undefined;
    throw error;
  }
}

/** Call it within the click, before any `await`. It fails if the text does. */
export async function copy(coming: string | Promise<string>, what: string) {
  const [text, isCopied] = await Promise.all([coming, copyText(Promise.resolve(coming))]);
  if (isCopied) notify(`${what} copied.`);
  else
    notice.value = {
      tone: "warning",
      message: `${what} is below: the browser did not allow copying it.`,
      text,
    };
}

export async function downloadRepro(repro: Repro) {
  download(REPRO_FILE, await workspace.call("encodeRepro", repro), "application/json");
}

class TooLarge extends Error {
  constructor(readonly repro: Repro) {
    super("the project is too large for a link");
  }
}

async function sharedLink(page?: string) {
  const { work, repro } = await pinned();
  const link = await linkTo(repro, page);
  if (!link) throw new TooLarge(repro);
  if (!page) showLink(new URL(link).hash, work);
  return link;
}

export const share = () =>
  attempt("Could not share", () =>
    copy(sharedLink(), "The link").catch(async (error) => {
      if (!(error instanceof TooLarge)) throw error;
      await downloadRepro(error.repro);
      const message = `This is too large for a link, so it was saved as ${REPRO_FILE}. The page and the command open it.`;
      notice.value = { tone: "warning", message };
    }),
  );

const iframeOf = (link: string) =>
  `<iframe src="${link}" title="Relay example" width="100%" height="420" loading="lazy" style="border: 0"></iframe>`;

export const copyIframe = () =>
  attempt("Could not make the embed", () => copy(sharedLink("embed.html").then(iframeOf), "The iframe"));
