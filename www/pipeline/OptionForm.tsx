import { Field, parseNumber, Select } from "../ui/controls";
import { IconButton } from "../ui/Icon";
import { WithCode } from "../ui/Messages";
import type { OptionEntry } from "../worker/types";

type Options = Record<string, unknown>;

interface Props {
  entries: OptionEntry[];
  options: Options;
  onChange(options: Options): void;
}

/** A form made from the registry's description of a pass's options. */
export function OptionForm({ entries, options, onChange }: Props) {
  return (
    <fieldset class="options">
      <legend>Options</legend>
      {entries.map((entry) => (
        <div key={entry.name} class={`option ${entry.kind}`}>
          <code>{entry.name}</code>
          <div class="row">
            <OptionControl
              entry={entry}
              value={options[entry.name] ?? entry.default}
              onChange={(value) => onChange({ ...options, [entry.name]: value })}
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
  onChange(value: unknown): void;
}

const words = (text: string) => text.match(/[^\s,"'[\]]+/g) ?? [];
const spellList = (value: unknown) => (Array.isArray(value) ? value.join(", ") : "");

function OptionControl({ entry, value, onChange }: ControlProps) {
  const label = entry.name;
  /** An empty field is `None` where that is the default. */
  const field = (text: string, read: (text: string) => unknown, multiline = false) => (
    <Field
      {...{ label, multiline }}
      value={text}
      placeholder={entry.default === null ? "None" : "empty"}
      onChange={(typed) => onChange(typed.trim() === "" && entry.default === null ? null : read(typed))}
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
      const records = RECORD_LISTS[entry.name];
      if (records && Array.isArray(value))
        return <RecordList {...records} items={value} onChange={onChange} />;
      // Python's quotes are what people paste.
      return field(JSON.stringify(value), (text) => JSON.parse(text.replaceAll("'", '"')), true);
    }
  }
}

/** An option that is a list of `{ name, <key> }`. */
interface RecordShape {
  noun: string;
  field: string;
  blank: unknown;
  spell(value: unknown): string;
  read(text: string): unknown;
}

const RECORD_LISTS: Record<string, RecordShape> = {
  patterns: {
    noun: "pattern",
    field: "pattern",
    blank: 'is_op("nn.relu")(wildcard())',
    spell: String,
    read: String,
  },
  targets: { noun: "target", field: "ops", blank: [], spell: spellList, read: words },
};

interface RecordListProps extends RecordShape {
  items: (Options | null)[];
  onChange(items: unknown[]): void;
}

function RecordList({ noun, field, blank, spell, read, items, onChange }: RecordListProps) {
  const change = (index: number, part: Options) => onChange(items.with(index, { ...items[index], ...part }));
  return (
    <div class="records stack">
      {items.map((item, index) => (
        <div key={index} class="row">
          <Field
            label={`Name of ${noun} ${index + 1}`}
            class="spacer"
            value={String(item?.name ?? "")}
            onChange={(name) => change(index, { name })}
          />
          <IconButton
            icon="close"
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => onChange(items.toSpliced(index, 1))}
          />
          <Field
            label={`${field} of ${noun} ${index + 1}`}
            multiline
            value={spell(item?.[field] ?? "")}
            onChange={(text) => change(index, { [field]: read(text) })}
          />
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
