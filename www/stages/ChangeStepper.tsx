import { IconButton } from "../ui/Icon";

interface Props {
  /** The position of each change in the view, ascending. */
  changes: number[];
  /** Where the user is. */
  at: number | undefined;
  onGo(position: number): void;
}

/** Goes to the previous or the next change, around the ends. */
export function ChangeStepper({ changes, at = -1, onGo }: Props) {
  const previous = changes.findLast((change) => change < at) ?? changes.at(-1);
  const next = changes.find((change) => change > at) ?? changes[0];
  if (previous === undefined || next === undefined) return null;
  return (
    <span class="stepper">
      <IconButton icon="up" label="Previous change" onClick={() => onGo(previous)} />
      <output class="muted" aria-label="Change">
        {changes.indexOf(at) + 1 || "–"}/{changes.length}
      </output>
      <IconButton icon="down" label="Next change" onClick={() => onGo(next)} />
    </span>
  );
}
