import { useState } from "preact/hooks";
import { loadData, type Role, readFiles } from "../state/files";
import { build, project, workspace } from "../state/page";
import { PIXEL_SCALES, pixelScale } from "../tensors/image";
import { FileButton, Select } from "../ui/controls";
import type { Slot } from "../worker/types";
import { downloadNpz } from "./Outputs";
import { SlotRow } from "./SlotRow";

const FIRST_SHOWN = 20;
const SCALE_NAMES = Object.keys(PIXEL_SCALES) as (keyof typeof PIXEL_SCALES)[];

const loadAll = (files: File[], asWeights: boolean) => readFiles(files, (file) => loadData(file, asWeights));

export function Inputs() {
  const { inputs = [], standIns = [] } = build.value ?? {};
  const { setup } = project.value;
  const hasChoices = Object.keys({ ...setup.inputs, ...setup.weights }).length > 0;
  return (
    <>
      <div class="row">
        <FileButton onFiles={(files) => loadAll(files, false)}>Load inputs…</FileButton>
        <FileButton onFiles={(files) => loadAll(files, true)}>Load weights…</FileButton>
        <span class="muted">Images as</span>
        <Select
          label="Scale of an image's pixels"
          value={pixelScale.value}
          options={SCALE_NAMES.map((name) => [name, name])}
          onChange={(name) => (pixelScale.value = name)}
        />
        <span class="spacer" />
        {hasChoices && (
          <button
            type="button"
            class="link"
            onClick={() => workspace.update({ setup: { program: setup.program ?? 0 } })}
          >
            Reset all
          </button>
        )}
        {inputs.length > 0 && (
          <button
            type="button"
            class="link"
            onClick={() => downloadNpz("inputs.npz", () => workspace.ask("inputValues", []))}
          >
            Download .npz
          </button>
        )}
      </div>
      {build.value?.loaded && inputs.length === 0 && <p class="muted">The program takes no inputs.</p>}
      <Slots title="Inputs" kind="inputs" slots={inputs} />
      <Slots title="Weights" kind="weights" slots={standIns} />
      <p class="muted">
        Files can be .npy, .npz, .safetensors, TVM's .params or images; tensors are matched by name. A weight
        that names a parameter turns it into a constant.
      </p>
    </>
  );
}

function Slots({ title, kind, slots }: { title: string; kind: Role; slots: Slot[] }) {
  const [shown, setShown] = useState(FIRST_SHOWN);
  if (slots.length === 0) return null;
  return (
    <div>
      <h3>{title}</h3>
      {slots.slice(0, shown).map((slot) => (
        <SlotRow key={slot.name} kind={kind} slot={slot} />
      ))}
      {slots.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown * 4)}>
          Show more ({slots.length - shown} hidden)
        </button>
      )}
    </div>
  );
}
