// Going to a failure and saying what caused it, and saying why the run has ended.

import { button, byId, html, redraw } from "./dom.js";
import { ask } from "./source.js";
import { isLive, seek, state, update } from "./store.js";

/** Goes to the event that a move finds, and selects its node. */
async function goTo(where) {
  const frame = await seek(where);
  if (frame && !frame.missing) update({ selected: frame.node });
}

/** The buttons that find failures, and in `element` the cause of the one that was found. */
export function whyPanel(element) {
  let paused = null;  // The answer at a pause, and the place that it holds for.
  const place = () => JSON.stringify([state.live?.trial, state.live?.tick, state.live?.node]);
  const askLive = async () => {
    try {
      paused = { place: place(), why: await ask("live-why", { node: state.selected }) };
      update({ selected: paused.why.node, notice: "" });
    } catch (error) {
      update({ notice: error.message });
    }
  };
  byId("failure").onclick = () => goTo({ move: "failure" });
  byId("previous-failure").onclick = () => goTo({ move: "previous_failure" });
  byId("why").onclick = () => isLive() ? askLive() : goTo({ move: "why", node: state.selected });
  return ({ row, why, statuses = "", failed = [], node }) => {
    const hasFailures = failed.length > 0 || statuses[state.selected] === "f";
    const wentBadly = row && (row.status !== "completed" || row.success !== true);
    byId("failure").disabled = byId("previous-failure").disabled = !state.marks;
    byId("why").disabled = isLive() ? node === null || !hasFailures : !(wentBadly || hasFailures);
    const shown = !isLive() ? why : paused?.place === place() ? paused.why : null;
    redraw(element, { why: shown, ...row?.judgements }, explanation);
  };
}

function explanation({ why, referee, disagreement }) {
  return [
    why && html("b", {}, why.headline),
    why?.lines.length && html("ul", {}, why.lines.map(line => html("li", {}, line))),
    (disagreement || referee) && html("p", {}, html("b", { class: "f" }, disagreement), " ", html("span", { class: "quiet" }, referee)),
  ];
}

/** A banner for a run that has failed or stopped, or whose server has gone. */
export function endingPanel(element) {
  return () => redraw(element, { ending: state.live ? null : state.ending, gone: state.gone }, banner);
}

function banner({ ending, gone }) {
  const command = (words, text) => html("span", {}, words, html("code", {}, text));
  const replay = gone && state.run.replay && command("Trialtree has ended. To look further: ", state.run.replay);
  if (!ending?.headline) return replay && html("div", {}, replay);
  const show = button("Show it", {}, () => goTo({ trial: ending.trial, move: "why" }));
  return html("div", { class: ending.state },
    html("p", {}, html("b", {}, ending.headline), " ", ending.cause, " ", ending.trial && !gone && show),
    html("p", {}, ending.resume && command("To go on: ", ending.resume), " ", replay));
}

/** Fetches how the run stands. When it has just been cut short, goes to where that happened. */
export async function refreshEnding() {
  const ending = state.live ? null : await ask("ending");
  if (JSON.stringify(ending) === JSON.stringify(state.ending ?? null)) return;
  update({ ending });
  if (ending?.trial && state.following) {
    await goTo({ trial: ending.trial, move: "why" });
    update({ following: true });
  }
}
