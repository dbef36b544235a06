import type { Workspace } from "../state/workspace";
import { IconButton } from "../ui/Icon";

export function UndoButtons({ workspace }: { workspace: Workspace }) {
  const { back, forward } = workspace.history.value;
  return (
    <span class="toggles">
      <IconButton
        icon="undo"
        label="Undo the last change"
        disabled={back.value.length === 0}
        onClick={() => workspace.move("undo")}
      />
      <IconButton
        icon="redo"
        label="Redo the change"
        disabled={forward.value.length === 0}
        onClick={() => workspace.move("redo")}
      />
    </span>
  );
}
