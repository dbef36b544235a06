import { attempt, stage, workspace } from "../state/page";
import { copy } from "../state/share";
import { Menu, MenuItem } from "../ui/Menu";
import { download } from "../ui/transfer";

type Format = { metadata: boolean; forTvm: boolean };

function withText(format: Format, use: (text: string) => unknown) {
  return attempt("Could not print the stage", async () => {
    // Until then, the stage is one of the build before.
    await workspace.ready();
    return use(await workspace.ask("text", [stage.peek(), format.metadata, format.forTvm]));
  });
}

const saveAs = (suffix: string) => (text: string) =>
  download(`stage-${stage.peek()}${suffix}`, text, "text/plain");

export function ExportMenu() {
  return (
    <Menu label="Export">
      <MenuItem
        title="Copy the IR"
        detail="Without the data of its constants"
        onClick={() => withText({ metadata: false, forTvm: false }, (text) => copy(text, "The IR"))}
      />
      <MenuItem
        title="Download"
        detail="With #[metadata]"
        onClick={() => withText({ metadata: true, forTvm: false }, saveAs(".relay"))}
      />
      <MenuItem
        title="Export for TVM"
        detail="In a form that stock TVM 0.19 parses"
        onClick={() => withText({ metadata: true, forTvm: true }, saveAs(".tvm.relay"))}
      />
    </Menu>
  );
}
