// How the shown trial ended.

import { html, redraw, spoken } from "./dom.js";

/** A line for the trial, and one for each learner's decision in it. */
export function outcomePanel(element) {
  return ({ row, missing }) => redraw(element, { row, remarks: [missing] }, outcome);
}

function outcome({ row, remarks }) {
  if (!row) return html("span", { class: "quiet" }, "Click a trial on the curve to replay it.");
  const decisions = row.decisions.map(decision => html("div", { class: "decision" }, verdict(decision.title, decision)));
  return [...verdict(`Trial ${row.trial}`, row, remarks), ...decisions];
}

/** How a trial or one decision in it ended, with its numbers and any further sentences. */
function verdict(subject, { status, success, message, numbers }, remarks = []) {
  const words = status !== "completed" ? status : success === null ? "not judged" : success ? "a success" : "a failure";
  const tone = success ? "s" : words === "not judged" ? "" : "f";
  const values = Object.entries(numbers).map(([name, value]) => `${spoken(name)} ${value}`);
  return [
    html("b", { class: tone }, `${subject} was ${words}`),
    `${message && `: ${message}`}. `,
    html("span", { class: "quiet" }, [values.join(" · "), ...remarks].filter(Boolean).join(". ")),
  ];
}
