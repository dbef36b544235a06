/** Changes to the list of passes. */
import { passes, setPasses, view } from "../state/page";
import type { PassSpec } from "../worker/types";

export function changePass(position: number, change: Partial<PassSpec>) {
  const list = passes.peek().map((pass, index) => (index === position ? { ...pass, ...change } : pass));
  setPasses(list, view.peek().stage);
}

export function movePass(from: number, to: number) {
  const pass = passes.peek()[from];
  if (pass && passes.peek()[to])
    setPasses(
      passes.peek().toSpliced(from, 1).toSpliced(to, 0, pass),
      view.peek().stage === null ? null : to,
    );
}

export function removePass(position: number) {
  setPasses(passes.peek().toSpliced(position, 1));
}
