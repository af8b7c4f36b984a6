// The scene, the learner's view, and what is known of one node.

import { html, short, svg } from "./dom.js";

const TONES = ["#f59e0b", "#2563eb", "#dc2626", "#16a34a", "#9333ea", "#06b6d4", "#ec4899", "#84cc16"];
const STATUS_NAMES = { r: "running", s: "success", f: "failure", h: "halted", k: "skipped", "-": "not run" };

const quiet = text => html("p", { class: "quiet" }, text);

export const scenes = list => list.length ? list.map(scene) : quiet("No skill has shown anything yet.");

function scene({ title, caption, marks, size, jpeg, private: personal }) {
  const up = size ? 1 : -1;  // A map's y is up, and a picture's is down.
  const paths = marks.map(({ points }) => points.flatMap((x, n) => n % 2 ? [] : [[x, up * points[n + 1]]]));
  const box = size ? [0, 0, ...size] : boundingBox(paths.flat());
  const drawing = svg("svg", { viewBox: box.join(" ") });
  drawing.append(jpeg
    ? svg("image", { href: `data:image/jpeg;base64,${jpeg}`, width: box[2], height: box[3] })
    : svg("rect", { x: box[0], y: box[1], width: box[2], height: box[3], fill: "#f3f4f6" }));
  marks.forEach(({ shape, tone }, n) => {
    const stroke = TONES[tone % TONES.length];
    drawing.append(shape === "dots"
      ? svg("path", { stroke, d: paths[n].map(point => `M${point}h0`).join("") })
      : svg(shape === "line" ? "polyline" : "polygon", { stroke, points: paths[n].join(" ") }));
  });
  const keys = marks.filter(mark => mark.label).map(({ label, tone }) => {
    const swatch = html("i", {}, "■\u00a0");
    swatch.style.color = TONES[tone % TONES.length];
    return html("span", { class: "key" }, swatch, label);
  });
  const hidden = personal && !jpeg ? " (pictures of people are not stored)" : "";
  return html("figure", {}, drawing, html("figcaption", {}, html("b", {}, title), caption && `: ${caption}`, hidden, " ", keys));
}

/** The SVG view box that holds these points, with a margin. */
function boundingBox(points) {
  const ends = [0, 1].map(axis => [Math.min, Math.max].map(end => end(...points.map(p => p[axis]))));
  if (!points.length) return [0, 0, 1, 1];
  const spans = ends.map(([low, high]) => high - low), extra = 0.1 * (Math.max(...spans) || 1);
  const wider = Math.max(0, 1.6 * spans[1] - spans[0]) / 2;
  return [ends[0][0] - extra - wider, ends[1][0] - extra, spans[0] + 2 * (extra + wider), spans[1] + 2 * extra];
}

export const opinions = list => list.length ? list.map(opinion) : quiet("The learner has not been asked yet.");

function opinion({ title, names, columns, chosen }) {
  const series = Object.entries(columns);
  const cells = (values, row) => {
    const text = typeof values[row] === "string" || Number.isInteger(values[row]) ? String(values[row]) : short(values[row]);
    const low = Math.min(0, ...values), high = Math.max(...values, low < 0 ? 0 : 1), bar = html("div");
    bar.style.width = `${100 * (values[row] - low) / (high - low || 1)}%`;
    // Only the options of one choice are in the same units, and can be set side by side.
    return [html("td", { class: "number" }, text), html("td", { class: "share" }, chosen !== null && bar)];
  };
  return html("table", {},
    html("tr", {}, html("th", {}, title !== "Decision" && title), series.map(([heading]) => html("th", { colspan: 2 }, heading))),
    names.map((name, row) => html("tr", { class: row === chosen ? "chosen" : "" },
      html("td", {}, name.replaceAll("_", " "), row === chosen && " ◀"), series.flatMap(([, values]) => cells(values, row)))));
}

export function node({ about, status, detail, totals, tick }) {
  if (!about) return quiet("Click a node to see its ports, its message and its counts.");
  const row = (name, value, kind = "", title = value) => value ? [html("dt", {}, name), html("dd", { class: kind, title }, value)] : [];
  const [ends, failures, seconds] = totals ?? [], ports = Object.entries(detail?.ports ?? {});
  const stale = status !== "r" && ports.length && detail.tick < tick;
  return html("dl", {},
    row("Status", STATUS_NAMES[status] + (stale ? `; its ports are as at tick ${detail.tick}` : "")),
    row("Message", status === "f" && detail?.message, "message"),
    ports.flatMap(([name, value]) => row(name, value, "port")),
    row("Whole run", totals && `ended ${ends} times, failed ${failures}, and took ${short(seconds / (ends || 1))} s each on the rig's clock`),
    row("Wiring", about.wiring),
    row("Source", `${about.file.split("/").slice(-2).join("/")}:${about.line}`, "", about.file));
}
