import { useMemo, useState } from "preact/hooks";
import { placeLabel } from "../code/place";
import { replacePasses } from "../state/page";
import { plural } from "../ui/format";
import { FixButton, Messages } from "../ui/Messages";
import type { Remark } from "../worker/types";

interface Props {
  remarks: Remark[];
  first?: number | undefined;
  onPlace(remark: Remark): void;
}

/** What the user must know, or can act on, comes first. */
const KIND_ORDER = ["warning", "missed", "note", "applied"];
const byUrgency = (a: Remark, b: Remark) => KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind);

type Repeated = Remark & { repeats: Remark[] };

/** A model repeats its layers, and so a pass its remarks. Each is listed once, with its other places folded. */
export function Remarks({ remarks, first, onPlace }: Props) {
  const messages = useMemo(() => withRepeats(remarks).sort(byUrgency), [remarks]);
  return (
    <Messages<Repeated>
      label="Remarks"
      {...{ messages, first, onPlace }}
      extra={({ fix, repeats }) => (
        <>
          {repeats.length > 0 && <MorePlaces remarks={repeats} onPlace={onPlace} />}
          {fix && (
            <FixButton
              label={fix.label}
              onApply={() => replacePasses(fix.passes, `Applied: ${fix.label}.`)}
            />
          )}
        </>
      )}
    />
  );
}

function withRepeats(remarks: Remark[]) {
  const groups = new Map<string, Repeated>();
  for (const remark of remarks) {
    const key = JSON.stringify([remark.kind, remark.message, remark.fix?.label]);
    const group = groups.get(key);
    if (!group) groups.set(key, { ...remark, repeats: [] });
    else if (remark.place) group.repeats.push(remark);
  }
  return [...groups.values()];
}

function MorePlaces({ remarks, onPlace }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="more-places" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{plural(remarks.length, "more place")}</summary>
      <p class="row">
        {isOpen &&
          remarks.map((remark, index) => (
            <button key={index} type="button" class="link" onClick={() => onPlace(remark)}>
              {remark.place && placeLabel(remark.place)}
            </button>
          ))}
      </p>
    </details>
  );
}
