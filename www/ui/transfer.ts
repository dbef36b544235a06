/** Ways in and out of the page: the clipboard, downloads and the file picker. */

/**
 * Call it within the click, as Safari demands; the text may come later.
 * False where the browser refuses, as it does without HTTPS or a permission.
 */
export async function copyText(text: Promise<string>): Promise<boolean> {
  try {
    const blob = text.then((text) => new Blob([text], { type: "text/plain" }));
    // The caller reports a text that fails to come.
    blob.catch(() => {});
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    return true;
  } catch {
    return false;
  }
}

const DOWNLOAD_LIFETIME_MS = 60_000;

export function download(name: string, content: string | Uint8Array, type = "application/octet-stream") {
  const href = URL.createObjectURL(new Blob([content as BlobPart], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}
