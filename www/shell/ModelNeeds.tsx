/** Asks for what a model file leaves open: the sizes of its inputs, and its data files. */
import { useState } from "preact/hooks";
import { openFiles } from "../state/files";
import { missingFiles, setShape } from "../state/model";
import { build, notice, project } from "../state/page";
import { parseSizes } from "../tensors/values";
import { FileButton } from "../ui/controls";
import { formatList, messageOf, plural } from "../ui/format";
import type { OpenInput } from "../worker/types";

export function ModelNeeds() {
  const openInputs = build.value?.openInputs ?? [];
  const missing = build.value ? missingFiles(build.value, project.value.setup) : [];
  if (openInputs.length === 0 && missing.length === 0) return null;
  return (
    <section class="strip model-needs stack" aria-label="What the model leaves open">
      {openInputs.map((input) => (
        <ShapeField key={input.name} input={input} />
      ))}
      {missing.length > 0 && (
        <p class="row">
          <span class="spacer">
            The model keeps its weights in {plural(missing.length, "other file")}: {formatList(missing)}
          </span>
          <FileButton onFiles={openFiles}>Add data files…</FileButton>
        </p>
      )}
    </section>
  );
}

const spell = (shape: (number | null)[]) => shape.map((size) => size ?? "?").join(", ");

/** Importing is slow, so sizes are taken on Enter or on leaving the field, and not at each key. */
function ShapeField({ input: { name, shape } }: { input: OpenInput }) {
  const { shapes = {} } = project.value.setup;
  const given = Object.hasOwn(shapes, name) ? shapes[name] : undefined;
  const inUse = given ?? build.value?.inputs.find((slot) => slot.name === name)?.shape;
  const shown = inUse ? spell(inUse) : "";

  const [typed, setTyped] = useState<string>();

  function take() {
    // From here on the field shows the sizes that are in use.
    setTyped(undefined);
    if (typed === undefined || typed === shown) return;
    try {
      setShape(name, typed.trim() === "" ? undefined : parseSizes(typed));
    } catch (error) {
      const message = `\`${typed}\` was not taken as the shape of \`${name}\`: ${messageOf(error)}.`;
      notice.value = { tone: "error", message };
    }
  }
  return (
    <label class="row">
      <span>
        Shape of <code>{name}</code>
      </span>
      <input
        type="text"
        class="spacer"
        spellcheck={false}
        placeholder={spell(shape)}
        aria-invalid={!inUse}
        value={typed ?? shown}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onBlur={take}
        onKeyDown={(event) => event.key === "Enter" && take()}
      />
      {shape.length > 0 && <span class="muted">The file says ({spell(shape)})</span>}
    </label>
  );
}
