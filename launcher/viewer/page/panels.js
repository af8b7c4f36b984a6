// The learner's view: its numbers for a decision.

import { html, quiet, redraw, short } from "./dom.js";

/** A table for each decision. */
export function opinionPanel(element) {
  const build = opinions => opinions.length ? opinions.map(opinion) : quiet("The learner has not been asked yet.");
  return ({ sights = [] }) => redraw(element, sights.filter(sight => sight.columns), build);
}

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
