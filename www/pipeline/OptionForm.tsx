import { Field, parseNumber, Select } from "../ui/controls";
import { RemoveButton } from "../ui/Icon";
import { WithCode } from "../ui/Messages";
import type { OptionEntry, Target } from "../worker/types";
import { type NamedRecord, RECORD_LISTS, type RecordShape, readRecords, spellList, words } from "./records";

interface Props {
  entries: OptionEntry[];
  options: Record<string, unknown>;
  /** The ready-made targets, which an option may name. */
  targets: Target[];
  onChange(name: string, value: unknown): void;
}

/** A form made from the registry's description of a pass's options. */
export function OptionForm({ entries, options, targets, onChange }: Props) {
  return (
    <fieldset class="options">
      <legend>Options</legend>
      {entries.map((entry) => (
        <div key={entry.name} class={`option ${entry.kind}`}>
          <code>{entry.name}</code>
          <div class="row">
            <OptionControl
              {...{ entry, targets }}
              value={options[entry.name] ?? entry.default}
              onChange={(value) => onChange(entry.name, value)}
            />
          </div>
          <p class="muted">
            <WithCode text={entry.summary} />
          </p>
        </div>
      ))}
    </fieldset>
  );
}

interface ControlProps {
  entry: OptionEntry;
  value: unknown;
  targets: Target[];
  onChange(value: unknown): void;
}

function OptionControl({ entry, value, targets, onChange }: ControlProps) {
  const label = entry.name;
  /** An empty field is `None` where that is the default. */
  const field = (text: string, read: (text: string) => unknown, multiline = false) => (
    <Field
      {...{ label, multiline }}
      value={text}
      placeholder={entry.default === null ? "None" : "empty"}
      onChange={(typed) => {
        try {
          onChange(typed.trim() === "" && entry.default === null ? null : read(typed));
        } catch (refusal) {
          // The pass gets the text and fails on it, rather than run on a value that is no longer shown.
          onChange(typed);
          throw refusal;
        }
      }}
    />
  );
  switch (entry.kind) {
    case "bool":
      return (
        <input
          type="checkbox"
          aria-label={label}
          checked={Boolean(value)}
          onChange={() => onChange(!value)}
        />
      );
    case "choice":
      return (
        <Select {...{ label, value, onChange }} options={entry.choices.map((choice) => [choice, choice])} />
      );
    case "int":
      return field(String(value ?? ""), (text) => parseNumber(text, "integer"));
    case "float":
      return field(String(value ?? ""), parseNumber);
    case "str":
      return field(String(value ?? ""), String);
    case "ints":
      return field(spellList(value), (text) => words(text).map((word) => parseNumber(word, "integer")));
    case "strs":
      return field(spellList(value), words);
    case "structured": {
      const [shape, items] = [RECORD_LISTS[entry.name], readRecords(entry.name, value, targets)];
      if (shape && items) return <RecordList {...shape} items={items} onChange={onChange} />;
      // Python's quotes are what people paste.
      return field(
        typeof value === "string" ? value : JSON.stringify(value),
        (text) => JSON.parse(text.replaceAll("'", '"')),
        true,
      );
    }
  }
}

interface RecordListProps extends RecordShape {
  items: NamedRecord[];
  onChange(items: unknown[]): void;
}

function RecordList({ noun, field, blank, spell, read, items, onChange }: RecordListProps) {
  /** A member that is set to `undefined` goes. */
  const merged = (item: object, part: object) =>
    Object.fromEntries(Object.entries({ ...item, ...part }).filter(([, value]) => value !== undefined));
  const change = (index: number, part: object) =>
    onChange(items.map((item, at) => (at === index ? merged(item, part) : item)));
  return (
    <div class="records stack">
      {items.map((item, index) => (
        <div key={index} class="row">
          <Field
            label={`Name of ${noun} ${index + 1}`}
            class="spacer"
            value={item.name}
            onChange={(name) => change(index, { name })}
          />
          <RemoveButton
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => onChange(items.toSpliced(index, 1))}
          />
          <Field
            label={`${field} of ${noun} ${index + 1}`}
            multiline
            value={spell(item[field])}
            onChange={(text) => change(index, { [field]: read(text) })}
          />
          {Object.keys(item)
            .filter((key) => key !== "name" && key !== field)
            .map((key) => (
              <p key={key} class="condition">
                <code>{`${key}: ${JSON.stringify(item[key])}`}</code>
                <RemoveButton
                  label={`Remove ${key} of ${noun} ${index + 1}`}
                  onClick={() => change(index, { [key]: undefined })}
                />
              </p>
            ))}
        </div>
      ))}
      <p>
        <button type="button" onClick={() => onChange([...items, { name: `my_${noun}`, [field]: blank }])}>
          Add a {noun}
        </button>
      </p>
    </div>
  );
}
