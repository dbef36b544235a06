import { build, catalog, passes, replacePasses } from "../state/page";
import { revealed, selectNodes, selectSource } from "../state/selection";
import { formatMs, plural } from "../ui/format";
import { IconButton } from "../ui/Icon";
import { lazy } from "../ui/lazy";
import { FixButton, Messages, WithCode } from "../ui/Messages";
import type { Remark } from "../worker/types";
import { changePass, movePass } from "./edits";
import { selectedPosition } from "./PassList";

const OptionForm = lazy(() => import("./OptionForm").then((module) => module.OptionForm));

/** What the user can act on comes first. */
const KIND_ORDER = ["missed", "note", "applied"];

/** Few enough that the options stay in reach. */
const REMARKS_BEFORE_OPTIONS = 5;

export function PassDetails() {
  const position = selectedPosition();
  const pass = passes.value[position];
  if (!pass) return <SourceDetails />;
  const entry = catalog.value.passes.find(({ name }) => name === pass.name);
  const stageIndex = build.value?.stages.findIndex(({ index }) => index === position) ?? -1;
  const stage = build.value?.stages[stageIndex];
  const failure = build.value?.failure?.index === position ? build.value.failure.diagnostics : [];

  function show({ node, place }: Remark) {
    if (node !== null) void selectNodes(stageIndex - 1, [node]);
    else if (place) selectSource(place.from, place.to);
    if (place) revealed.value = { place, focus: false };
  }
  return (
    <section class="details stack" aria-label="Selected pass">
      <div>
        <header class="row">
          <h3>{pass.name}</h3>
          {stage && <span class="muted">{formatMs(stage.ms)}</span>}
          <span class="spacer" />
          <span>
            <IconButton
              icon="up"
              label="Move earlier"
              disabled={position === 0}
              onClick={() => movePass(position, position - 1)}
            />
            <IconButton
              icon="down"
              label="Move later"
              disabled={position === passes.value.length - 1}
              onClick={() => movePass(position, position + 1)}
            />
          </span>
        </header>
        <p class="muted">
          <WithCode text={entry?.summary ?? ""} />
        </p>
      </div>
      <Messages
        label="Errors of the pass"
        messages={failure.map((item) => ({ ...item, kind: item.severity }))}
        onPlace={({ place }) => (revealed.value = place ? { place, focus: true } : undefined)}
      />
      <Messages
        key={position}
        label="Remarks"
        first={entry?.options.length ? REMARKS_BEFORE_OPTIONS : undefined}
        messages={(stage?.remarks ?? []).toSorted(
          (a, b) => KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind),
        )}
        onPlace={show}
        extra={({ fix }) =>
          fix && (
            <FixButton
              label={fix.label}
              onApply={() => replacePasses(fix.passes, `Applied: ${fix.label}.`)}
            />
          )
        }
      />
      {entry && entry.options.length > 0 && (
        <OptionForm
          key={`${position} ${pass.name}`}
          entries={entry.options}
          options={pass.options ?? {}}
          onChange={(options) => changePass(position, { options })}
        />
      )}
    </section>
  );
}

function SourceDetails() {
  const { loaded, inputs = [], standIns = [], stages } = build.value ?? {};
  const madeUp = standIns.filter(({ sample }) => sample).length;
  return (
    <section class="details stack" aria-label="Selected pass">
      <div>
        <header class="row">
          <h3>Source</h3>
          {stages?.[0] && <span class="muted">{formatMs(stages[0].ms)}</span>}
        </header>
        <p class="muted">
          The program as it was read, with its types inferred.
          {loaded &&
            ` It has ${plural(inputs.length, "input")}${madeUp ? ` and ${plural(madeUp, "stand-in constant")}` : ""}.`}
        </p>
      </div>
      {passes.value.length === 0 && <p class="muted">Add a pass above, or choose a preset.</p>}
    </section>
  );
}
