import { useState } from "preact/hooks";
import { loadSlot, type Role, readFiles, setData } from "../state/files";
import { project } from "../state/page";
import { parseValues, spellValues } from "../tensors/build";
import { Field, FileButton, parseNumber, Select } from "../ui/controls";
import { plural } from "../ui/format";
import type { Data, Sample, Slot } from "../worker/types";

/** A larger tensor is not spelled out for editing. */
const MOST_EDITED = 1024;
const LARGEST_SEED = 2 ** 32 - 1;

/** Where one input or weight gets its data. */
export function SlotRow({ kind, slot }: { kind: Role; slot: Slot }) {
  const [wantsValues, setWantsValues] = useState(false);
  const chosen = Object.entries(project.value.setup[kind] ?? {}).find(([name]) => name === slot.name)?.[1];
  const tensor = chosen && "tensor" in chosen ? chosen.tensor : undefined;
  const sample = chosen && "sample" in chosen ? chosen.sample : slot.sample;
  const mode = tensor || wantsValues ? "values" : "sample";
  const set = (data: Data | undefined) => setData(kind, { [slot.name]: data });
  const isLarge = tensor !== undefined && tensor.data.length > MOST_EDITED;

  function setMode(next: typeof mode) {
    setWantsValues(next === "values");
    if (next === "sample") set(undefined);
  }
  return (
    <fieldset class="slot" aria-label={slot.name}>
      <p>
        <code>{slot.name}: </code>
        <code class="tok-type">{slot.type}</code>{" "}
        {kind === "weights" && !tensor && <span class="badge warning">stand-in</span>}
      </p>
      <div class="row">
        <Select
          label="Kind of data"
          value={mode}
          options={[
            ["sample", "Sample"],
            ["values", "Values"],
          ]}
          onChange={setMode}
        />
        {mode === "sample" && sample && (
          <SampleFields
            sample={sample}
            hasOpenAxis={slot.shape.includes(null)}
            onChange={(sample) => set({ sample })}
          />
        )}
        {mode === "values" && (
          <Field
            label="Values"
            class="spacer"
            placeholder={
              isLarge ? `${plural(tensor.data.length, "value")} given` : "1, 2, 3… or one value for all"
            }
            value={tensor && !isLarge ? spellValues(tensor).join(", ") : ""}
            onChange={(text) => set({ tensor: parseValues(text, slot) })}
          />
        )}
        <FileButton onFiles={(files) => readFiles(files, (file) => loadSlot(kind, slot, file))}>
          File…
        </FileButton>
      </div>
    </fieldset>
  );
}

function parseCount(text: string): number {
  const count = parseNumber(text, "integer");
  if (count < 0 || count > LARGEST_SEED) throw new Error(`Not from 0 to ${LARGEST_SEED}`);
  return count;
}

interface SampleProps {
  sample: Sample;
  hasOpenAxis: boolean;
  onChange(sample: Sample): void;
}

function SampleFields({ sample, hasOpenAxis, onChange }: SampleProps) {
  const field = (key: keyof Sample, caption: string, label: string, parse: (text: string) => number) => (
    <span class="row">
      <span class="muted">{caption}</span>
      <Field
        label={label}
        class="short"
        value={String(sample[key])}
        onChange={(text) => onChange({ ...sample, [key]: parse(text) })}
      />
    </span>
  );
  return (
    <>
      {field("low", "from", "Lowest value", parseNumber)}
      {field("high", "to", "Highest value", parseNumber)}
      {field("seed", "seed", "Seed", parseCount)}
      {hasOpenAxis && field("anySize", "? =", "Size of each ? axis", parseCount)}
    </>
  );
}
