// The picture and what is drawn over it. Its coordinates are the picture's own pixels.

import { byId, clamp, svg } from "./viewer/dom.js";

const COLOURS = ["#22d3ee", "#f472b6", "#a3e635", "#fb923c", "#a78bfa", "#facc15", "#34d399", "#f87171"];
export const colourOf = index => COLOURS[index % COLOURS.length];

/** Where a pointer event is in the picture, as [x, y]. */
export function pixelOf(event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("canvas").getScreenCTM().inverse());
  return [point.x, point.y];
}

export function drawPicture(pixels) {
  byId("canvas").toggleAttribute("hidden", !pixels);
  if (!pixels) return;
  const { url, width, height } = pixels;
  byId("canvas").setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const [name, value] of Object.entries({ href: url, width, height })) {
    if (byId("pixels").getAttribute(name) !== String(value)) byId("pixels").setAttribute(name, value);
  }
}

/** Draws each mark's mask and name, the selected one's clicks, and the outlines of what was found. */
export function drawMarks(pixels, marks, selected, found) {
  const unit = Math.max(pixels.width, pixels.height) / 200;
  const shapes = [], texts = [];
  const add = (name, attributes, below) => {
    const shape = svg("path", attributes);
    shapes.push(shape);
    texts.push(() => {
      const box = shape.getBBox(), y = below ? box.y + box.height + 4 * unit : box.y - unit;
      const within = clamp(y, 3 * unit, pixels.height - unit);
      return svg("text", { x: box.x + box.width / 2, y: within, "font-size": 3.2 * unit }, name);
    });
  };
  marks.forEach(({ name, outline }, index) => add(name, {
    d: outline, fill: colourOf(index), stroke: colourOf(index), class: index === selected ? "mask selected" : "mask",
  }));
  for (const { name, outline } of found) if (outline) add(`found: ${name}`, { d: outline, class: "found" }, true);
  const clicks = (marks[selected]?.clicks ?? []).map(([cx, cy, inside]) =>
    svg("circle", { cx, cy, r: 0.8 * unit, fill: inside ? "#15803d" : "#c2270c" }));
  byId("overlay").replaceChildren(...shapes, ...clicks);
  byId("overlay").append(...texts.map(make => make()));  // A shape has no box until it is in the page.
}

/** Dims all but a region, which is [left, top, right, bottom] in fractions of the picture. */
export function drawRegion({ width, height }, [left, top, right, bottom]) {
  const d = `M0 0H${width}V${height}H0ZM${left * width} ${top * height}H${right * width}V${bottom * height}H${left * width}Z`;
  byId("overlay").replaceChildren(svg("path", { d, class: "region" }));
}
