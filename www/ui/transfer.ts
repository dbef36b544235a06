/** Ways in and out of the page: the clipboard, downloads and the file picker. */

/** False where the browser refuses, as it does without HTTPS or a permission. */
export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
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
