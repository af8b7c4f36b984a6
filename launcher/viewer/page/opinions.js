// The learner's view: its numbers for a decision, and what it expected beside what happened.

import { html, quiet, redraw, short, spoken } from "./dom.js";

const text = value => value === null ? "–" : typeof value === "string" || Number.isInteger(value) ? String(value) : short(value);

/** A table for each decision. */
export function opinionPanel(element) {
  const build = ({ opinions, row }) => opinions.length
    ? opinions.flatMap(opinion => [expectations(opinion, row), table(opinion)])
    : quiet("The learner has not been asked yet.");
  return ({ sights = [], row }) => redraw(element, { opinions: sights.filter(sight => sight.columns), row }, build);
}

function table({ title, names, columns, chosen, tick }) {
  const series = Object.entries(columns);
  const cells = (values, row) => {
    const low = Math.min(0, ...values), high = Math.max(...values, low < 0 ? 0 : 1), bar = html("div");
    bar.style.width = `${100 * (values[row] - low) / (high - low || 1)}%`;
    // Only the options of one choice are in the same units, and can be set side by side.
    return [html("td", { class: "number" }, text(values[row] ?? null)), html("td", { class: "share" }, chosen !== null && bar)];
  };
  const about = [title !== "Decision" && title, tick !== undefined && `as at tick ${tick}`].filter(Boolean).join(", ");
  return html("table", { class: "decision-table" },
    html("tr", {}, html("th", {}, about), series.flatMap(([heading]) => chosen === null ? [html("th", { class: "number" }, heading), html("th")] : html("th", { colspan: 2 }, heading))),
    names.map((name, row) => html("tr", { class: row === chosen ? "chosen" : "" },
      html("td", {}, spoken(name), row === chosen && " ◀"), series.flatMap(([, values]) => cells(values, row)))));
}

/** A row for each quantity that the learner foretold. A live trial has no `row`, and so no outcome yet. */
function expectations({ title, ordinal, expected }, row) {
  if (!Object.keys(expected).length) return null;
  const own = ordinal > 1 ? `${title}.${ordinal}` : title;
  const outcome = title === "Decision" ? row : row?.decisions.find(decision => decision.title === own);
  const numbers = { ...outcome?.numbers, ...outcome?.measurements, success: outcome?.success === null ? undefined : Number(outcome?.success) };
  return html("table", { class: "expectations" },
    html("tr", {}, [title !== "Decision" && title, "Expected", "95% interval", "Happened"].map(heading => html("th", {}, heading))),
    Object.entries(expected).map(([name, [value, low, high]]) => {
      const happened = Number(numbers[name]);
      const cells = [spoken(name), text(value), low === null || high === null ? "" : `${short(low)} to ${short(high)}`];
      return html("tr", {}, cells.map(cell => html("td", {}, cell)), html("td", { class: "happened" }, Number.isNaN(happened) ? "–" : text(happened)));
    }));
}
