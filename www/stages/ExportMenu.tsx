import { attempt, stage, workspace } from "../state/page";
import { copy } from "../state/share";
import { Menu, MenuItem } from "../ui/Menu";
import { download } from "../ui/transfer";

type Format = { metadata: boolean; forTvm: boolean };

async function stageText({ metadata, forTvm }: Format) {
  // Until then, the stage is one of the build before.
  await workspace.ready();
  return workspace.ask("text", [stage.peek(), metadata, forTvm]);
}

const FAILURE = "Could not print the stage";

const save = (format: Format, suffix: string) =>
  attempt(FAILURE, async () => {
    const text = await stageText(format);
    download(`stage-${stage.peek()}${suffix}`, text, "text/plain");
  });

export function ExportMenu() {
  return (
    <Menu label="Export">
      <MenuItem
        title="Copy the IR"
        detail="Without the data of its constants"
        onClick={() => attempt(FAILURE, () => copy(stageText({ metadata: false, forTvm: false }), "The IR"))}
      />
      <MenuItem
        title="Download"
        detail="With #[metadata]"
        onClick={() => save({ metadata: true, forTvm: false }, ".relay")}
      />
      <MenuItem
        title="Export for TVM"
        detail="In a form that stock TVM 0.19 parses"
        onClick={() => save({ metadata: true, forTvm: true }, ".tvm.relay")}
      />
    </Menu>
  );
}
