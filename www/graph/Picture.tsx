import { classes } from "../ui/classes";
import { truncate } from "../ui/format";
import type { Layout, Point } from "./dot";
import style from "./picture.css?inline";
import { type Box, METRICS, type Scene } from "./scene";

interface Props {
  scene: Scene;
  layout: Layout;
  /** Boxes of the selection. */
  lit: number[];
  /** Boxes that match the search. */
  found: number[];
}

/** The graph as SVG elements. Names are only ever text nodes, so no name can become markup. */
export function Picture({ scene, layout, lit, found }: Props) {
  const [selected, matches] = [new Set(lit), new Set(found)];
  return (
    <g class="picture">
      <style>{style}</style>
      {layout.frames.map(({ group, ...frame }) => (
        <g key={group} class={`group ${scene.groups[group]?.kind}`}>
          <rect rx={8} {...frame} />
          <text x={frame.x + 8} y={frame.y + 15}>
            {truncate(scene.groups[group]?.label ?? "", 58)}
          </text>
        </g>
      ))}
      {scene.links.map(({ label, precision }, index) => {
        const curve = layout.curves[index];
        if (!curve) return null;
        return (
          <g key={index} class={`edge ${precision}`}>
            <path d={arrow(curve.points, curve.tip)} />
            <text x={curve.label[0]} y={curve.label[1]}>
              {label}
            </text>
          </g>
        );
      })}
      {scene.boxes.map((box, index) => (
        <BoxShape
          key={index}
          {...{ box, index, centre: layout.centres[index] ?? [0, 0] }}
          marks={{ lit: selected.has(index), found: matches.has(index) }}
        />
      ))}
    </g>
  );
}

interface BoxProps {
  box: Box;
  index: number;
  centre: Point;
  marks: Record<string, boolean>;
}

function BoxShape({ box, index, centre: [x, y], marks }: BoxProps) {
  const { members, block, title, tag, lines, width, height } = box;
  const node = members.at(-1);
  if (!node) return null;
  const changed = members.some((member) => member.changed);
  const kind = block ? "block other" : `${node.role} ${node.precision}`;
  return (
    <g
      class={classes(`node ${kind}`, { ...marks, changed })}
      data-box={index}
      transform={`translate(${x - width / 2} ${y - height / 2})`}
    >
      <title>
        {block
          ? "Click to unfold"
          : [node.modelNode ?? [], node.label, node.type, node.attrs].flat().join("\n")}
      </title>
      <rect width={width} height={height} rx={block || node.role === "operation" ? 5 : 13} />
      <text class="title" x={METRICS.padding} y={17}>
        {title}
      </text>
      {tag && (
        <text class="tag" x={width - METRICS.padding} y={17}>
          {tag}
        </text>
      )}
      {lines.map((line, row) => (
        <text key={row} x={METRICS.padding} y={METRICS.titleHeight + 8 + row * METRICS.lineHeight}>
          {line}
        </text>
      ))}
      {changed && <circle cx={width - 1} cy={1} r={5} />}
    </g>
  );
}

function arrow([start, ...rest]: Point[], tip: Point): string {
  const [x, y] = rest.at(-1) ?? tip;
  const heading = Math.atan2(tip[1] - y, tip[0] - x);
  const barb = (turn: number) => [
    tip[0] - 6 * Math.cos(heading + turn),
    tip[1] - 6 * Math.sin(heading + turn),
  ];
  return `M${start}C${rest.join(" ")}L${tip}M${barb(0.5)}L${tip}L${barb(-0.5)}`;
}
