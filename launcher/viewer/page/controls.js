// Controlling a live run: pausing, breakpoints, forcing and the operator's questions.

import { button, byId, html, redraw, setValue } from "./dom.js";
import { isLive, send, state, update } from "./store.js";

const BREAKS = ["before", "failure"];

/** The run's state in the header, its buttons, the selected node's actions and the questions. */
export function controlsPanel(element) {
  listen();
  byId("speed").hidden = byId("force").hidden = !state.run.simulated;
  return () => {
    const { live, selected, unanswered } = state;
    byId("state").textContent = stateInWords();
    element.hidden = !live;
    byId("follow").hidden = isLive();
    byId("pause").textContent = live?.why ? "Continue" : "Pause";
    byId("pause").disabled = Boolean(live?.why && !live.ready);
    byId("step").disabled = !(live?.ready && live.node !== null);
    setValue(byId("speed"), live?.speed ?? "");
    byId("node-actions").hidden = !live || selected === null;
    // Until its command is answered, a box that was just clicked is newer than `live`.
    for (const when of unanswered ? [] : BREAKS) {
      byId(`break-${when}`).checked = Boolean(live?.breaks.some(([node, w]) => node === selected && w === when));
    }
    setValue(byId("force"), live?.forced[selected] ?? "");
    redraw(byId("questions"), live?.questions ?? [], questions => questions.map(question));
  };
}

function stateInWords() {
  const { live, marks, run } = state;
  if (run.saved) return `Trial ${run.saved}, saved`;
  if (!live) return `Replay of ${marks.length} trial${marks.length === 1 ? "" : "s"}`;
  if (live.stopping) return "Stopping…";
  if (live.node !== null) return live.why;
  return live.why ? "Pausing at the next safe place…" : `Live, at trial ${live.trial} of ${run.trials}`;
}

function question({ id, text, choices }) {
  const choice = ([key, meaning]) => button(meaning, {}, () => send({ do: "answer", question: id, key }));
  return html("div", {}, text, Object.entries(choices).map(choice));
}

function listen() {
  // On a real rig, a held key or a second click is no consent to move. The server checks that too.
  for (const consent of state.run.simulated ? [] : ["questions", "pause", "step"].map(byId)) {
    consent.addEventListener("keydown", event => { if (event.repeat && event.key !== "Tab") event.preventDefault(); }, true);
    consent.addEventListener("click", event => { if (event.detail > 1) event.stopImmediatePropagation(); }, true);
  }
  byId("follow").onclick = () => update({ following: true });
  byId("pause").onclick = () => send({ do: state.live.why ? "go" : "pause" });
  for (const id of ["step", "stop"]) byId(id).onclick = () => send({ do: id });
  byId("speed").onchange = ({ target }) => send({ do: "speed", speed: Number(target.value) || null });
  byId("force").onchange = ({ target: { value } }) =>
    send({ do: "force", node: state.selected, on: Boolean(value), result: value || "FAILURE" });
  for (const when of BREAKS) {
    byId(`break-${when}`).onchange = ({ target }) => send({ do: "break", node: state.selected, when, on: target.checked });
  }
}
