import { computed } from "@preact/signals";
import { Editor } from "../editor/Editor";
import type { LineMark } from "../editor/marks";
import { takePastedPasses } from "../pipeline/paste";
import { linkIn } from "../state/address";
import { draftName, opened, replaceSource } from "../state/document";
import { isOpeningLink, openLink } from "../state/navigation";
import { build, catalog, project, stage, workspace } from "../state/page";
import { revealed, selection, selectSource } from "../state/selection";
import { Select } from "../ui/controls";
import { formatSize } from "../ui/format";
import { Messages } from "../ui/Messages";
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

function takePastedLink(text: string): boolean {
  const link = linkIn(text);
  if (link) void openLink(link);
  return link !== undefined;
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
  const { source, setup } = project.value;
  const programs = build.value?.programs ?? [];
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
        {source.length >= SIZE_SHOWN_FROM && <span class="muted">{formatSize(source.length)}</span>}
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
      {opened.value && (
        <Editor
          key={opened.value.draftId}
          text={source}
          diagnostics={build.value?.diagnostics}
          operators={catalog.value.operators}
          marks={marks.value}
          reveal={revealed.value}
          readOnly={isOpeningLink.value}
          onChange={(text, isReplaced, isTyping) =>
            isReplaced
              ? replaceSource(text)
              : workspace.update({ source: text }, isTyping ? "source" : undefined)
          }
          onHover={(position) => workspace.ask("hover", [position]).catch(() => undefined)}
          onCursor={selectSource}
          onPaste={(text) => takePastedLink(text) || takePastedPasses(text)}
        />
      )}
      <footer class="strip" aria-live="polite">
        {isOpeningLink.value && <p class="hint">Opening the link…</p>}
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
