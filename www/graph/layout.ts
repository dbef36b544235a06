import { type Layout, toDot } from "./dot";
import type { Scene } from "./scene";

/** Kept between layouts, since starting Graphviz takes longer than most of them. */
let idle: Worker | undefined;

/** Graphviz cannot be interrupted, so an abandoned layout ends its worker. */
export function layOut(scene: Scene, signal: AbortSignal): Promise<Layout> {
  const worker = idle ?? new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  idle = undefined;
  return new Promise((resolve, reject) => {
    const fail = (reason: string) => {
      worker.terminate();
      reject(new Error(`The graph could not be laid out: ${reason}`));
    };
    const abandon = () => fail("it was no longer needed");
    signal.addEventListener("abort", abandon);
    worker.onerror = () => fail("Graphviz did not load");
    worker.onmessage = ({ data }: MessageEvent<{ layout: Layout } | { error: string }>) => {
      signal.removeEventListener("abort", abandon);
      if ("error" in data) return fail(data.error);
      idle = worker;
      resolve(data.layout);
    };
    worker.postMessage(toDot(scene));
  });
}
