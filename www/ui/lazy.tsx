import { signal } from "@preact/signals";
import type { ComponentType } from "preact";

/** A component whose code is fetched when it is first shown. */
export function lazy<Props extends object>(fetchComponent: () => Promise<ComponentType<Props>>) {
  const state = signal<ComponentType<Props> | "failed">();
  let started = false;
  return (props: Props) => {
    if (!started) {
      started = true;
      fetchComponent().then(
        (component) => (state.value = component),
        () => (state.value = "failed"),
      );
    }
    const Component = state.value;
    if (Component === "failed") return <p class="empty">This part could not be loaded. Reload the page.</p>;
    return Component ? <Component {...props} /> : null;
  };
}
