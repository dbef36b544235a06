import { build, notify, project, workspace } from "../state/page";
import { revealed, selectNodes } from "../state/selection";
import { stageName } from "../state/stages";
import { FixButton, Messages } from "../ui/Messages";
import type { Finding, SourceFix } from "../worker/types";
import { verify, verifyJob } from "./verification";

function applyFix({ label, source }: SourceFix) {
  const before = project.peek().source;
  workspace.update({ source });
  notify(`Applied: ${label}.`, { label: "Undo", perform: () => workspace.update({ source: before }) });
  void verify();
}

export function Findings({ findings }: { findings: Finding[] }) {
  const messages = findings.map((finding) => {
    const when =
      finding.stage > 0 ? ` First seen after ${stageName(build.value?.stages[finding.stage])}.` : "";
    return { ...finding, kind: "error", badge: finding.kind, message: finding.message + when };
  });
  return (
    <Messages
      label="Findings"
      messages={messages}
      onPlace={({ stage, node, place }) => {
        void selectNodes(stage, [node]);
        if (place) revealed.value = { place, focus: false };
      }}
      // A fix holds the whole text, so it would undo any edit made since.
      extra={({ fix }) =>
        fix && !verifyJob.isStale.value && <FixButton label={fix.label} onApply={() => applyFix(fix)} />
      }
    />
  );
}
