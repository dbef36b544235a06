import type { ComponentChildren } from "preact";

interface Props {
  action: string;
  onStart(): void;
  children: ComponentChildren;
}

export function ToolHeader({ action, onStart, children }: Props) {
  return (
    <div class="row tool-header">
      <button type="button" onClick={onStart}>
        {action}
      </button>
      <p class="muted">{children}</p>
    </div>
  );
}
