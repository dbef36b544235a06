import { build } from "../state/page";
import { stageName } from "../state/stages";
import { SOURCE } from "../state/view";
import { Select } from "../ui/controls";

interface Props {
  label: string;
  stage: number;
  /** Gets the position of the stage's pass in the list. */
  onChange(position: number): void;
}

export function StageSelect({ label, stage, onChange }: Props) {
  const stages = build.value?.stages ?? [];
  if (stages.length === 0) return null;
  return (
    <Select
      label={label}
      value={stage}
      options={stages.map((item, index) => [index, index === 0 ? "Source" : `${index}. ${stageName(item)}`])}
      onChange={(index) => onChange(stages[index]?.index ?? SOURCE)}
    />
  );
}
