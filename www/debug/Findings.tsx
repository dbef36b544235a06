import { build, notifyUndoable, project, workspace } from "../state/page";
import { stageName } from "../state/stages";
import { FixButton, Messages } from "../ui/Messages";
import type { Finding, SourceFix } from "../worker/types";
import { locate } from "./locate";
import { verify, verifyJob } from "./verification";

function applyFix({ label, source }: SourceFix) {
  workspace.update({ source });
  notifyUndoable(`Applied: ${label}.`);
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
      onPlace={(finding) => locate(verifyJob, finding.stage, finding)}
      // A fix holds the whole text, so it would undo any edit made since.
      extra={({ fix }) =>
        fix &&
        !project.value.model &&
        !verifyJob.isStale.value && <FixButton label={fix.label} onApply={() => applyFix(fix)} />
      }
    />
  );
}
