import { computed } from "@preact/signals";
import { Editor } from "../editor/Editor";
import type { LineMark } from "../editor/marks";
import { takePastedPasses } from "../pipeline/paste";
import { linkIn } from "../state/address";
import { draftName, open, opened, replaceSource } from "../state/document";
import { withOpenPasses } from "../state/files";
import { editAsRelay } from "../state/model";
import { isLoading, openLink } from "../state/navigation";
import { build, catalog, project, stage, workspace } from "../state/page";
import { revealed, selection, selectSource } from "../state/selection";
import { EMPTY_WORK } from "../state/work";
import { Select } from "../ui/controls";
import { formatSize } from "../ui/format";
import { Messages } from "../ui/Messages";
import { ModelNeeds } from "./ModelNeeds";
import { UndoButtons } from "./UndoButtons";

const marks = computed((): LineMark[] => {
  const missed = (build.value?.stages[stage.value]?.remarks ?? []).flatMap(({ kind, place, message }) =>
    (kind === "missed" || kind === "warning") && place
      ? [{ at: place.from, class: "missed", title: message }]
      : [],
  );
  return [...missed, ...(selection.value?.places ?? []).map(({ from }) => ({ at: from, class: "lit" }))];
});

const SIZE_SHOWN_FROM = 100_000;

/** True if the text has been dealt with, and so must not go into the editor. */
function takePaste(text: string): boolean {
  const link = linkIn(text);
  if (link) {
    void openLink(link);
    return true;
  }
  if (takePastedPasses(text)) return true;
  if (!project.peek().model || text.trim() === "") return false;
  // A model's outline takes no text, so the text gets a document of its own.
  open(withOpenPasses({ ...EMPTY_WORK, source: text }), { saveNow: true });
  return true;
}

function DraftName() {
  return (
    <input
      type="text"
      class="draft-name"
      aria-label="Name of the draft"
      title="Name of the draft"
      placeholder={project.value.fileName ?? "Name this draft"}
      maxLength={100}
      value={draftName.value}
      onInput={(event) => (draftName.value = event.currentTarget.value)}
    />
  );
}

export function SourcePane() {
  const { source, model, setup } = project.value;
  const programs = build.value?.programs ?? [];
  const size = (model ?? source).length;
  const chosen = setup.program ?? 0;
  const choices = Array.from({ length: Math.max(programs.length, Math.min(chosen + 1, 100)) }, (_, index) => {
    const line = programs[index]?.line;
    return [index, `Program ${index + 1}${line ? ` of ${programs.length}, line ${line}` : ""}`] as const;
  });
  return (
    <section class="pane source" aria-label="Input text">
      <header class="bar">
        <h2>Source</h2>
        <DraftName />
        {size >= SIZE_SHOWN_FROM && <span class="muted">{formatSize(size)}</span>}
        {model && (
          <button
            type="button"
            title="This outline of the model cannot be edited. Its Relay can."
            disabled={!build.value?.loaded}
            onClick={editAsRelay}
          >
            Edit as Relay
          </button>
        )}
        {choices.length > 1 && (
          <Select
            label="Program"
            value={chosen}
            options={choices}
            onChange={(program) => workspace.update({ setup: { ...setup, program } })}
          />
        )}
        <UndoButtons workspace={workspace} />
      </header>
      {model && <ModelNeeds />}
      {opened.value && (
        <Editor
          key={opened.value.draftId}
          text={source}
          diagnostics={build.value?.diagnostics}
          operators={catalog.value.operators}
          marks={marks.value}
          reveal={revealed.value}
          readOnly={isLoading.value || model !== undefined}
          onChange={(text, isReplaced, isTyping) =>
            isReplaced
              ? replaceSource(text)
              : workspace.update({ source: text }, isTyping ? "source" : undefined)
          }
          onHover={(position) => workspace.ask("hover", [position]).catch(() => undefined)}
          onCursor={selectSource}
          onPaste={takePaste}
        />
      )}
      <footer class="strip" aria-live="polite">
        {isLoading.value && <p class="hint">Opening…</p>}
        {opened.value?.hint && <p class="hint">{opened.value.hint}</p>}
        {source.trim() !== "" && (
          <Messages
            label="Diagnostics"
            messages={(build.value?.diagnostics ?? []).map((item) => ({ ...item, kind: item.severity }))}
            onPlace={({ place }) => (revealed.value = place ? { place, focus: true } : undefined)}
          />
        )}
      </footer>
    </section>
  );
}
