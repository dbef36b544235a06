import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ChangeStepper } from "../stages/ChangeStepper";
import { build, stage, workspace } from "../state/page";
import { clearSelection, selectedIn, selection, selectNodes } from "../state/selection";
import { plural } from "../ui/format";
import { IconButton } from "../ui/Icon";
import { download } from "../ui/transfer";
import { useAsync } from "../ui/useAsync";
import { boxesOf, boxesWith, isChanged, type NodeTest, searchFor } from "./find";
import { layOut } from "./layout";
import { Overview } from "./Overview";
import { Picture } from "./Picture";
import { standaloneSvg } from "./save";
import { buildScene } from "./scene";
import { type Drawing, useCamera } from "./useCamera";

export function GraphView() {
  const [opened, setOpened] = useState<string[]>([]);
  const shown = stage.value;
  const { value, error, pending } = useAsync(
    async (signal) => {
      const scene = buildScene(await workspace.ask("graph", [shown]), new Set(opened));
      signal.throwIfAborted();
      return { scene, stage: shown, layout: await layOut(scene, signal) };
    },
    [build.value, shown, opened],
  );
  if (!value) return <p class="empty">{error ?? "Laying out…"}</p>;
  const unfold = (block: string) => opened.includes(block) || setOpened([...opened, block]);
  return <Viewer {...value} isBusy={pending} onUnfold={unfold} />;
}

interface Props extends Drawing {
  stage: number;
  isBusy: boolean;
  onUnfold(block: string): void;
}

function Viewer({ scene, layout, stage, isBusy, onUnfold }: Props) {
  const svg = useRef<SVGSVGElement>(null);
  const world = useRef<SVGGElement>(null);
  const [query, setQuery] = useState("");
  const isFound = useMemo(() => searchFor(scene, query), [scene, query]);
  const found = useMemo(() => boxesWith(scene, isFound), [isFound]);
  const changed = useMemo(() => boxesWith(scene, isChanged), [scene]);
  const lit = useMemo(() => boxesOf(scene, selectedIn(stage)), [scene, selection.value]);

  // The box that the user went to here, until the scene or the selection changes.
  const [visit, setVisit] = useState<{ box: number | undefined; since: number[] }>();
  const goTo = (box: number | undefined) => setVisit({ box, since: lit });
  const focus = visit?.since === lit ? visit.box : lit[0];
  const camera = useCamera(svg, { scene, layout }, focus);

  useLayoutEffect(
    () => camera.transform.subscribe((value) => world.current?.setAttribute("transform", value)),
    [],
  );
  useLayoutEffect(() => {
    const block = scene.boxes[lit[0] ?? -1]?.block;
    if (block) onUnfold(block);
  }, [lit]);

  /** Selects the node of a box. In a block that is the first wanted one, and the block then unfolds. */
  function activate(index: number | undefined, isWanted: NodeTest = () => true) {
    const node = scene.boxes[index ?? -1]?.members.find(isWanted);
    goTo(index);
    if (node) void selectNodes(stage, [node.id]);
    else clearSelection();
  }
  function onClick({ target }: MouseEvent) {
    const index = (target as Element).closest<SVGElement>("[data-box]")?.dataset.box;
    if (!camera.hasDragged) activate(index === undefined ? undefined : Number(index));
  }
  function onSearch(text: string) {
    setQuery(text);
    goTo(boxesWith(scene, searchFor(scene, text))[0]);
  }
  function onSearchKey({ key, shiftKey }: KeyboardEvent) {
    if (key !== "Enter" || found.length === 0) return;
    const at = focus ?? -1;
    if (found.includes(at) && lit[0] !== at) activate(at, isFound);
    else if (shiftKey) activate(found.findLast((box) => box < at) ?? found.at(-1), isFound);
    else activate(found.find((box) => box > at) ?? found[0], isFound);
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
          placeholder="Operator, name or %12"
          value={query}
          onInput={(event) => onSearch(event.currentTarget.value)}
          onKeyDown={onSearchKey}
        />
        <output class="muted">
          {isBusy ? "Laying out…" : query && plural(found.length, "match", "matches")}
        </output>
        <span class="spacer" />
        <ChangeStepper changes={changed} at={focus} onGo={(box) => activate(box, isChanged)} />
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
            <Picture {...{ scene, layout, found, lit }} />
          </g>
        </svg>
        <Overview {...{ camera, scene, layout }} marks={{ changed, found, lit }} />
        <p class="legend">
          <span class="badge good">8-bit</span> <span class="badge warning">wider integer</span>{" "}
          <span class="badge note">float</span> <span class="badge changed">changed</span>
        </p>
      </div>
    </>
  );
}
