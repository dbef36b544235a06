import type { Project } from "../worker/types";
import { requireAcceptedData, unusedChoices } from "./slots";
import { projectOf, type Work, withChoices } from "./work";
import type { Workspace } from "./workspace";

/**
 * The work as it is now, and its project for a link: with the seed and range of every sample written out, so that it
 * gives the same numbers for good, and without data that the program does not use.
 */
export async function pinProject(workspace: Workspace): Promise<[Work, Project]> {
  for (;;) {
    const build = await workspace.ready().catch(() => undefined);
    const work = workspace.project.peek();
    // A project that fails or crashes the compiler has no samples to pin, and is all the more worth sharing.
    if (!build?.loaded) return [work, projectOf(work)];
    requireAcceptedData(work, build);
    const pinned = { ...work, setup: await workspace.ask("pinnedSetup", []) };
    if (work !== workspace.project.peek()) continue;
    const removals = unusedChoices(pinned, build).map(({ role, name }) => ({ role, name }));
    return [work, projectOf({ ...pinned, ...withChoices(pinned, removals) })];
  }
}
