// What a camera saw, with what perception found drawn on top.

import { html, quiet, redraw, svg } from "./dom.js";

const TONES = ["#f59e0b", "#2563eb", "#dc2626", "#16a34a", "#9333ea", "#06b6d4", "#ec4899", "#84cc16", "#111827", "#78350f", "#fde047", "#0f766e"];

/** Past the listed colours, hues go round by the golden angle, so that no two tones are the same. */
const colourOf = tone => TONES[tone] ?? `hsl(${tone * 137.5 % 360} 70% ${tone % 2 ? 35 : 62}%)`;

/** A figure for each scene that the skills have shown. */
export function scenePanel(element) {
  const build = scenes => scenes.length ? scenes.map(scene) : quiet("No skill has shown anything yet.");
  return ({ sights = [] }) => redraw(element, sights.filter(sight => sight.marks), build);
}

function scene({ title, caption, marks, size, jpeg, private: personal, legend = [], shared, tick }) {
  const up = size ? 1 : -1;  // A map's y is up, and a picture's is down.
  const paths = marks.map(({ points }) => points.flatMap((x, n) => n % 2 ? [] : [[x, up * points[n + 1]]]));
  const box = size ? [0, 0, ...size] : boundingBox(paths.flat());
  const drawing = svg("svg", { viewBox: box.join(" ") });
  drawing.append(jpeg
    ? svg("image", { href: `data:image/jpeg;base64,${jpeg}`, width: box[2], height: box[3] })
    : svg("rect", { x: box[0], y: box[1], width: box[2], height: box[3], fill: "#f3f4f6" }));
  marks.forEach(({ shape, tone }, n) => {
    const stroke = colourOf(tone);
    drawing.append(shape === "dots"
      ? svg("path", { stroke, d: paths[n].map(point => `M${point}h0`).join("") })
      : svg(shape === "line" ? "polyline" : "polygon", { stroke, points: paths[n].join(" ") }));
  });
  const labelled = marks.filter(mark => mark.label).map(({ label, tone }) => ({ label, colour: colourOf(tone) }));
  const keys = [...labelled, ...legend].map(({ label, colour }) => {
    const swatch = html("i", {}, "■\u00a0");
    swatch.style.color = colour;
    return html("span", { class: "key" }, swatch, label);
  });
  const remarks = [
    personal && !jpeg && "pictures of people are not stored",
    shared && "one picture for all the trials that ran together",
    tick !== undefined && `as at tick ${tick}`,
  ].filter(Boolean).map(remark => ` (${remark})`);
  return html("figure", {}, drawing, html("figcaption", {}, html("b", {}, title), caption && `: ${caption}`, remarks, " ", keys));
}

/** The SVG view box that holds these points, with a margin. */
function boundingBox(points) {
  const ends = [0, 1].map(axis => [Math.min, Math.max].map(end => end(...points.map(p => p[axis]))));
  if (!points.length) return [0, 0, 1, 1];
  const spans = ends.map(([low, high]) => high - low), extra = 0.1 * (Math.max(...spans) || 1);
  const wider = Math.max(0, 1.6 * spans[1] - spans[0]) / 2;
  return [ends[0][0] - extra - wider, ends[1][0] - extra, spans[0] + 2 * (extra + wider), spans[1] + 2 * extra];
}
