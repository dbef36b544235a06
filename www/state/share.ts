/** Links, repro files and other ways to take a project elsewhere. */
import { copyText, download } from "../ui/transfer";
import { EngineError } from "../worker/engine";
import type { Repro } from "../worker/types";
import { currentRepro } from "./document";
import { filesRead } from "./files";
import { attempt, notice, notify, workspace } from "./page";

export const REPRO_FILE = "repro.relay.json";

/** With the seed and range of every sample written out, so that it gives the same numbers for good. */
export async function pinnedRepro(): Promise<Repro> {
  await filesRead;
  const repro = currentRepro();
  // A project that crashes the compiler has no samples to pin, and is all the more worth sharing.
  return { ...repro, setup: await workspace.ask("pinnedSetup", []).catch(() => repro.setup) };
}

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

export const share = () =>
  attempt("Could not share", async () => {
    const repro = await pinnedRepro();
    const link = await linkTo(repro);
    if (!link) {
      await downloadRepro(repro);
      const message = `This is too large for a link, so it was saved as ${REPRO_FILE}. The page and the command open it.`;
      notice.value = { tone: "warning", message };
      return;
    }
    history.replaceState(null, "", link);
    await copy(link, "The link");
  });

export const copyIframe = () =>
  attempt("Could not make the embed", async () => {
    const link = await linkTo(await pinnedRepro(), "embed.html");
    if (!link) throw new Error("the project is too large for a link");
    const frame = `<iframe src="${link}" title="Relay example" width="100%" height="420" loading="lazy" style="border: 0"></iframe>`;
    await copy(frame, "The iframe");
  });
