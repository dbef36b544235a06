import { catalog, replacePasses, workspace } from "../state/page";
import { Menu, MenuItem } from "../ui/Menu";
import { useAsync } from "../ui/useAsync";
import { PassDetails } from "./PassDetails";
import { PassList } from "./PassList";
import { Picker } from "./Picker";
import { presets } from "./presets";

export function PipelinePane() {
  const { value: targets = [] } = useAsync(() => workspace.call("targets"), [catalog.value]);
  return (
    <section class="pane pipeline" aria-label="Passes">
      <header class="bar">
        <h2>Passes</h2>
        <Picker />
        <Menu label="Presets">
          {presets(targets).map(({ title, detail, passes }) => (
            <MenuItem
              key={title}
              {...{ title, detail }}
              onClick={() => replacePasses(passes, `Passes set: ${title}.`)}
            />
          ))}
        </Menu>
      </header>
      <div class="pipeline-body">
        <PassList />
        <PassDetails targets={targets} />
      </div>
    </section>
  );
}
