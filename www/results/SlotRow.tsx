import { choose, loadData, rereadPhotos } from "../state/data";
import { VALUES_FIELD, withTypedValues } from "../state/slots";
import { type Choice, tensorOf } from "../state/work";
import { fits } from "../tensors/build";
import { readingsOf } from "../tensors/readings";
import { spellValues } from "../tensors/values";
import { Field, FileButton, parseNumber, Select } from "../ui/controls";
import { formatType, messageOf, plural } from "../ui/format";
import type { Sample, Slot } from "../worker/types";

/** A larger tensor is not spelled out for editing. */
const MOST_EDITED = 1024;
const LARGEST_SEED = 2 ** 32 - 1;

interface Props {
  slot: Slot;
  choice: Choice;
}

/** Where one input or weight gets its data. */
export function SlotRow({ slot, choice }: Props) {
  const { role, name, data, origin } = choice;
  const tensor = tensorOf(choice);
  const sample = data && "sample" in data ? data.sample : slot.sample;
  const mode = tensor || origin?.typed ? "values" : "sample";
  return (
    <fieldset class="slot" aria-label={name}>
      <p>
        <code>{name}: </code>
        <code class="tok-type">{slot.type}</code>{" "}
        {role === "weights" && !tensor && <span class="badge warning">stand-in</span>}
        {origin?.file && <span class="muted">from {origin.file}</span>}
      </p>
      <div class="row">
        <Select
          label="Kind of data"
          value={mode}
          options={[
            ["sample", "Sample"],
            ["values", "Values"],
          ]}
          onChange={(next) =>
            choose([next === "values" ? withTypedValues(choice, slot, "") : { role, name }])
          }
        />
        {mode === "sample" && sample && <SampleFields {...{ slot, choice, sample }} />}
        {mode === "values" && <ValuesField {...{ slot, choice }} />}
        <PhotoReading {...{ slot, choice }} />
        <FileButton onFiles={(files) => loadData(files, { role, slot: name })}>File…</FileButton>
      </div>
      {tensor && !origin?.refused && !origin?.typed && !fits(tensor, slot) && (
        <p class="field-problem">This data is {formatType(tensor)}, and no longer fits.</p>
      )}
    </fieldset>
  );
}

function ValuesField({ slot, choice }: Props) {
  const { typed, refused } = choice.origin ?? {};
  const tensor = typed ? undefined : tensorOf(choice);
  const isLarge = tensor !== undefined && tensor.data.length > MOST_EDITED;
  return (
    <Field
      label={VALUES_FIELD}
      class="spacer"
      placeholder={isLarge ? `${plural(tensor.data.length, "value")} given` : "1, 2, 3… or one value for all"}
      value={typed?.text ?? (tensor && !isLarge ? spellValues(tensor).join(", ") : "")}
      refusal={refused?.reason}
      onChange={(text) => choose([withTypedValues(choice, slot, text)], `values of ${slot.name}`)}
    />
  );
}

function PhotoReading({ slot, choice }: Props) {
  const photo = choice.origin?.photo;
  const readings = readingsOf(slot.shape);
  if (!photo || readings.length < 2) return null;
  return (
    <Select
      label="Layout of the image"
      value={photo.reading}
      options={readings.map(({ name }) => [name, name])}
      onChange={(reading) => rereadPhotos({ slot: slot.name, reading })}
    />
  );
}

function parseCount(text: string): number {
  const count = parseNumber(text, "integer");
  if (count < 0 || count > LARGEST_SEED) throw new Error(`Not from 0 to ${LARGEST_SEED}`);
  return count;
}

function SampleFields({ slot, choice, sample }: Props & { sample: Sample }) {
  const refused = choice.origin?.refused;
  function field(key: keyof Sample, caption: string, label: string, parse: (text: string) => number) {
    function withText(text: string): Choice {
      try {
        return { ...choice, data: { sample: { ...sample, [key]: parse(text) } }, origin: undefined };
      } catch (error) {
        return { ...choice, origin: { refused: { field: label, text, reason: messageOf(error) } } };
      }
    }
    const own = refused?.field === label ? refused : undefined;
    return (
      <span class="row">
        <span class="muted">{caption}</span>
        <Field
          label={label}
          class="short"
          value={own?.text ?? String(sample[key])}
          refusal={own?.reason}
          onChange={(text) => choose([withText(text)], `${key} of ${slot.name}`)}
        />
      </span>
    );
  }
  return (
    <>
      {field("low", "from", "Lowest value", parseNumber)}
      {field("high", "to", "Highest value", parseNumber)}
      {field("seed", "seed", "Seed", parseCount)}
      {slot.shape.includes(null) && field("anySize", "? =", "Size of each ? axis", parseCount)}
    </>
  );
}
