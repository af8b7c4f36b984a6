// A trial's joints and numeric keys over time, with a cursor at the playhead.

import { html, quiet, short, spoken, svg } from "./dom.js";
import { followFilm } from "./film-source.js";
import { indexAt, signalsOf, valueAt } from "./signals.js";
import { seek } from "./store.js";

const WIDTH = 1000, HEIGHT = 100, PAD = 6;
/** Keys that hold a single number are shown together. */
const groupName = ({ group, column, key }) => !key ? group : column ? `{${group}}` : "{numbers}";
const chartName = ({ group, column }) => column || group;

/** A menu of groups of signals, and a chart for each signal of the chosen one. A click on a chart goes to that time. */
export function plotPanel(element) {
  const menu = html("select", { "aria-label": "What to plot" }), legend = html("span", { class: "quiet" }), grid = html("div", { class: "charts" });
  element.append(html("div", { class: "bar" }, menu, legend), grid);
  let film, time = 0, charts = [], wanted = "";

  function build() {
    const signals = film ? signalsOf(film).filter(signal => signal.plotted && signal.values.some(value => value !== null)) : [];
    const ranks = new Map(signals.map(signal => [signal, rank(signal, signals)]));
    const byGroup = Map.groupBy(signals.sort((a, b) => ranks.get(a) - ranks.get(b)), groupName), names = [...byGroup.keys()];
    if (names.join() !== [...menu.options].map(option => option.value).join()) menu.replaceChildren(...names.map(name => html("option", { value: name }, name)));
    menu.value = byGroup.has(wanted) ? wanted : names[0];
    menu.hidden = !names.length;
    const chosen = byGroup.get(menu.value) ?? [];
    charts = [...Map.groupBy(chosen, chartName).values()].map(pair => chart(pair, film));
    const kinds = [chosen.some(signal => !signal.commanded) && "— measured", "┄ commanded"].filter(Boolean);
    legend.textContent = chosen.length ? [...chosen.some(signal => signal.commanded) ? kinds : [], `0 to ${short(film.end)} s`, ...chosen[0].key ? [] : ["rad, m"]].join(" · ") : "";
    grid.replaceChildren(...charts.map(each => each.element), ...film === undefined || charts.length ? [] : [quiet("Nothing was recorded to plot.")]);
  }

  const mark = () => charts.forEach(each => each.mark(time));
  menu.onchange = () => { wanted = menu.value; build(); mark(); };
  return followFilm((shown, now) => {
    const changed = shown !== film;
    if (!changed && now === time) return;
    [film, time] = [shown, now];
    if (changed) build();
    mark();
  });
}

/** Arms that move come first, then the world's other signals, then the keys. */
const rank = (signal, all) => signal.key ? 2 : Number(!all.some(other => other.commanded && other.group === signal.group && varies(other)));
const varies = ({ values }) => values.some(value => value !== values[0]);

/** The chart of one signal, with its setpoint if it has one. `mark` puts its cursor at a time. */
function chart(signals, { end, events }) {
  const known = signals.flatMap(signal => signal.values).filter(value => value !== null);
  const low = known.reduce((a, b) => Math.min(a, b), Infinity), high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  const x = time => WIDTH * time / (end || 1), y = value => high > low ? PAD + (HEIGHT - 2 * PAD) * (high - value) / (high - low) : HEIGHT / 2;
  const cursor = svg("line", { class: "cursor", y2: HEIGHT }), reading = html("b");
  const lines = signals.map(signal => svg("path", { class: signal.commanded ? "commanded" : "measured", d: path(signal, x, y) }));
  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" }, lines, cursor);
  drawing.onclick = event => {
    const box = drawing.getBoundingClientRect();
    if (events) seek({ time: end * (event.clientX - box.left) / box.width });
  };
  const name = chartName(signals[0]), range = high > low ? `${short(low)} to ${short(high)}` : "";
  const element = html("div", { class: "chart", "data-name": name },
    html("div", { class: "heading" }, html("span", { title: name }, spoken(name)), reading), drawing, html("small", {}, range));
  return {
    element,
    mark(time) {
      for (const side of ["x1", "x2"]) cursor.setAttribute(side, x(time));
      reading.textContent = signals.map(signal => readingOf(signal, time)).join(" / ");
    },
  };
}

/** A key is sampled ever less often in a long trial, so its reading says when it is from. */
function readingOf(signal, time) {
  const value = valueAt(signal, time), sampled = signal.times[indexAt(signal.times, time)];
  if (Number.isNaN(value)) return "–";
  return short(value) + (signal.key && time - sampled > 1e-4 ? ` at ${short(sampled)} s` : "");
}

function path({ times, values, held }, x, y) {
  const steps = values.map((value, n) => {
    const joined = (values[n - 1] ?? null) !== null;
    if (value === null) return joined && held ? `H${x(times[n])}` : "";
    return joined && held ? `H${x(times[n])}V${y(value)}` : `${joined ? "L" : "M"}${x(times[n])},${y(value)}`;
  });
  return steps.join("") + (values.at(-1) === null ? "" : `H${WIDTH}`);
}
