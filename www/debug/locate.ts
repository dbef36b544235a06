import type { Job } from "../state/job";
import { revealed, selectNodes } from "../state/selection";
import type { Place } from "../worker/types";

export interface Located {
  node: number;
  place: Place | null;
}

/** Shows a node of a job's result. Once the project has changed, its number may be another node's. */
export function locate(job: Pick<Job<unknown>, "isStale">, stage: number, { node, place }: Located) {
  if (!job.isStale.peek()) void selectNodes(stage, [node]);
  if (place) revealed.value = { place, focus: false };
}
