import type { Layout } from "./dot";
import style from "./picture.css?inline";

const MARGIN = 16;

/** The whole picture as an SVG file, in the colours that the page has now. */
export function standaloneSvg(picture: SVGGElement, { width, height }: Layout): string {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const [fullWidth, fullHeight] = [width + 2 * MARGIN, height + 2 * MARGIN];
  svg.setAttribute("viewBox", `${-MARGIN} ${-MARGIN} ${fullWidth} ${fullHeight}`);
  svg.setAttribute("width", String(fullWidth));
  svg.setAttribute("height", String(fullHeight));

  // A colour that follows light and dark takes its value only when it is used.
  const probe = document.body.appendChild(document.createElement("span"));
  const onPage = getComputedStyle(probe);
  for (const [, name = ""] of style.matchAll(/var\((--[\w-]+)\)/g)) {
    const value = onPage.getPropertyValue(name);
    probe.style.color = `var(${name})`;
    if (value) svg.style.setProperty(name, CSS.supports("color", value) ? onPage.color : value);
  }
  probe.remove();

  svg.style.background = "var(--surface)";
  svg.append(picture.cloneNode(true));
  return new XMLSerializer().serializeToString(svg);
}
