import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { build, stage, workspace } from "../state/page";
import { clearSelection, litNodes, selectNodes } from "../state/selection";
import { plural } from "../ui/format";
import { IconButton } from "../ui/Icon";
import { download } from "../ui/transfer";
import { useAsync } from "../ui/useAsync";
import { Camera } from "./camera";
import type { Layout } from "./dot";
import { layOut } from "./layout";
import { Picture } from "./Picture";
import { standaloneSvg } from "./save";
import { buildScene, type Scene } from "./scene";

export function GraphView() {
  const [opened, setOpened] = useState<string[]>([]);
  const shown = stage.value;
  const { value, error, pending } = useAsync(
    async (signal) => {
      const scene = buildScene(await workspace.ask("graph", [shown]), new Set(opened));
      signal.throwIfAborted();
      return { scene, stage: shown, unfolded: opened.at(-1), layout: await layOut(scene, signal) };
    },
    [build.value, shown, opened],
  );
  if (!value) return <p class="empty">{error ?? "Laying out…"}</p>;
  return <Viewer {...value} isBusy={pending} onUnfold={(block) => setOpened([...opened, block])} />;
}

interface Props {
  scene: Scene;
  layout: Layout;
  stage: number;
  /** The block that was opened last. */
  unfolded: string | undefined;
  isBusy: boolean;
  onUnfold(block: string): void;
}

function Viewer({ scene, layout, stage, unfolded, isBusy, onUnfold }: Props) {
  const svg = useRef<SVGSVGElement>(null);
  const world = useRef<SVGGElement>(null);
  const camera = useMemo(() => new Camera(() => svg.current?.getBoundingClientRect() ?? new DOMRect()), []);
  const [query, setQuery] = useState("");
  const [current, setCurrent] = useState(0);
  const found = useMemo(() => search(scene, query), [scene, query]);
  const focus = found[current % found.length];

  useLayoutEffect(
    () => camera.transform.subscribe((value) => world.current?.setAttribute("transform", value)),
    [],
  );
  useLayoutEffect(() => {
    const centre = layout.centres[focus ?? firstBoxOf(scene, unfolded)];
    if (centre) camera.centre(centre);
    else if (query === "") camera.open(layout);
  }, [layout.width, layout.height, focus]);

  function activate(index: number | undefined) {
    const box = scene.boxes[index ?? -1];
    if (!box) clearSelection();
    else if (box.block) onUnfold(box.block);
    else
      void selectNodes(
        stage,
        box.members.map(({ id }) => id),
      );
  }
  function onClick({ target }: MouseEvent) {
    const index = (target as Element).closest<SVGElement>("[data-box]")?.dataset.box;
    if (!camera.hasDragged) activate(index === undefined ? undefined : Number(index));
  }
  function onSearchKey(event: KeyboardEvent) {
    if (event.key !== "Enter" || focus === undefined) return;
    const isVisited = scene.boxes[focus]?.members.some(({ id }) => litNodes.peek().has(id));
    const next = isVisited ? current + (event.shiftKey ? found.length - 1 : 1) : current;
    setCurrent(next);
    activate(found[next % found.length]);
  }
  function save() {
    const picture = world.current?.querySelector<SVGGElement>(".picture");
    if (picture) download(`stage-${stage}.svg`, standaloneSvg(picture, layout), "image/svg+xml");
  }

  return (
    <>
      <div class="bar inner">
        <input
          type="search"
          aria-label="Find a node"
          placeholder="Find a node"
          value={query}
          onInput={(event) => {
            setQuery(event.currentTarget.value);
            setCurrent(0);
          }}
          onKeyDown={onSearchKey}
        />
        <output class="muted">
          {isBusy ? "Laying out…" : query && plural(found.length, "match", "matches")}
        </output>
        <span class="spacer" />
        <span class="toggles">
          <IconButton icon="minus" label="Zoom out" onClick={() => camera.zoomStep(-1)} />
          <IconButton icon="plus" label="Zoom in" onClick={() => camera.zoomStep(1)} />
          <IconButton icon="fit" label="Fit the graph" onClick={() => camera.fit(layout)} />
          <IconButton icon="download" label="Save as SVG" onClick={save} />
        </span>
      </div>
      <div class="graph">
        <svg
          ref={svg}
          role="application"
          aria-label="Dataflow graph"
          {...{ tabindex: 0, onClick }}
          {...camera.handlers}
        >
          <g ref={world}>
            <Picture {...{ scene, layout, found }} lit={litNodes.value} />
          </g>
        </svg>
        <p class="legend">
          <span class="badge good">8-bit</span> <span class="badge warning">wider integer</span>{" "}
          <span class="badge note">float</span> <span class="badge changed">changed</span>
        </p>
      </div>
    </>
  );
}

function search({ boxes }: Scene, query: string): number[] {
  const wanted = query.trim().toLowerCase();
  if (wanted === "") return [];
  const matches = (text: string) => text.toLowerCase().includes(wanted);
  return boxes.flatMap(({ members }, index) =>
    members.some(({ label, type }) => matches(label) || matches(type)) ? [index] : [],
  );
}

/** A block is named after the number of nodes before it. */
function firstBoxOf({ boxes }: Scene, block: string | undefined): number {
  let before = Number.parseInt(block ?? "", 10);
  return boxes.findIndex(({ members }) => {
    before -= members.length;
    return before < 0;
  });
}
