/** Fetches Python from our own site, with progress. */
import { signal } from "@preact/signals";
import { fetchFresh } from "../../pkg/python/frame.js";
import coreWasm from "../../pkg/wasm/parts/core.wasm?url";
import deferredWasm from "../../pkg/wasm/parts/deferred.wasm?url";

/** In bytes, while files are on their way. */
export const downloading = signal<{ received: number; total: number }>();

/** The parts that the page's worker uses too, so that the browser has the larger one already. */
const OUR_WASM: Record<string, string> = { "relay.wasm": coreWasm, "deferred.wasm": deferredWasm };
const urlOf = (name: string) => new URL(OUR_WASM[name] ?? `python/${name}`, location.href);

/** A cancelled script takes its worker with it, and the next must not wait for the network again. */
const kept = new Map<string, Blob>();

export async function download(names: string[], abort: AbortSignal): Promise<Blob[]> {
  const missing = names.filter((name) => !kept.has(name));
  if (missing.length > 0) await fetchAll(missing, abort).finally(() => (downloading.value = undefined));
  return names.flatMap((name) => kept.get(name) ?? []);
}

async function fetchAll(names: string[], abort: AbortSignal) {
  // A compressed response does not say how long it will be.
  const sizes: Record<string, number> = await (await fetchFresh(urlOf("sizes.json"), abort)).json();
  downloading.value = { received: 0, total: names.reduce((sum, name) => sum + (sizes[name] ?? 0), 0) };
  await Promise.all(
    names.map(async (name) => {
      const { body } = await fetchFresh(urlOf(name), abort);
      kept.set(name, await new Response(name in sizes ? body?.pipeThrough(counter()) : body).blob());
    }),
  );
}

function counter() {
  return new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      const now = downloading.peek();
      downloading.value = now && { ...now, received: now.received + chunk.length };
      stream.enqueue(chunk);
    },
  });
}
