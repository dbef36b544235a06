import { computed } from "@preact/signals";
import { Editor } from "../editor/Editor";
import type { LineMark } from "../editor/marks";
import { takePastedPasses } from "../pipeline/paste";
import { opened, replaceSource } from "../state/document";
import { build, catalog, project, stage, workspace } from "../state/page";
import { revealed, selection, selectSource } from "../state/selection";
import { Select } from "../ui/controls";
import { formatSize } from "../ui/format";
import { Messages } from "../ui/Messages";

const marks = computed((): LineMark[] => {
  const missed = (build.value?.stages[stage.value]?.remarks ?? []).flatMap(({ kind, place, message }) =>
    kind === "missed" && place ? [{ at: place.from, class: "missed", title: message }] : [],
  );
  return [...missed, ...(selection.value?.places ?? []).map(({ from }) => ({ at: from, class: "lit" }))];
});

const SIZE_SHOWN_FROM = 100_000;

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
        {source.length >= SIZE_SHOWN_FROM && <span class="muted">{formatSize(source.length)}</span>}
        <span class="spacer" />
        {choices.length > 1 && (
          <Select
            label="Program"
            value={chosen}
            options={choices}
            onChange={(program) => workspace.update({ setup: { ...setup, program } })}
          />
        )}
      </header>
      {opened.value && (
        <Editor
          key={opened.value.draftId}
          text={source}
          diagnostics={build.value?.diagnostics}
          operators={catalog.value.operators}
          marks={marks.value}
          reveal={revealed.value}
          onChange={(text, isReplaced) =>
            isReplaced ? replaceSource(text) : workspace.update({ source: text })
          }
          onHover={(position) => workspace.ask("hover", [position]).catch(() => undefined)}
          onCursor={selectSource}
          onPaste={takePastedPasses}
        />
      )}
      <footer class="strip" aria-live="polite">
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
