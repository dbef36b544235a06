/** Files are read one drop after another, and whatever is pressed right after a drop waits for it. */
import { arrived } from "./navigation";
import { attemptRead, workspace } from "./page";

let queue: Promise<unknown> = Promise.resolve();

/** Settles when the document and the files that were asked for so far are in the project. */
export const everythingRead = () => Promise.all([arrived, queue]);

export function enqueue(read: () => Promise<unknown>) {
  queue = everythingRead().then(() => attemptRead("The files could not be read", read));
}

export async function readBytes(file: File) {
  await workspace.call("checkFileSize", file.size);
  return new Uint8Array(await file.arrayBuffer());
}
