// Choosing a trial, and moving through its events.

import { byId, setValue } from "./dom.js";
import { isLive, seek, state, update } from "./store.js";

const ARROWS = { ArrowLeft: "previous", ArrowRight: "next" };

/** The Trial box, the tick buttons, the slider, and the notice under them. */
export function timelinePanel() {
  const box = byId("trial"), slider = byId("at");
  box.onchange = () => {
    const trial = trialIn(box);
    if (trial) seek({ trial });
  };
  slider.oninput = () => seek({ at: slider.value });
  for (const move of Object.values(ARROWS)) byId(move).onclick = () => seek({ move });
  document.addEventListener("keydown", ({ key, target }) => {
    if (key in ARROWS && !["INPUT", "SELECT"].includes(target.tagName)) byId(ARROWS[key]).click();
  });
  return view => {
    const replayed = Boolean(view.row && !view.missing);
    if (document.activeElement !== box || !isLive()) setValue(box, view.row?.trial ?? view.trial ?? "");
    box.max = state.marks.length;
    slider.max = view.last ?? 0;
    setValue(slider, view.at ?? 0);
    for (const id of ["at", "previous", "next"]) byId(id).disabled = !replayed;
    byId("when").textContent = replayed ? `tick ${view.tick} · ${view.playhead.toFixed(2)} s · event ${view.at + 1} of ${view.last + 1}` : "";
    byId("notice").textContent = state.notice;
  };
}

/**
 * The number of a stored trial that was typed into `box`. For anything else it is null, and a notice says so.
 * @param {HTMLInputElement} box
 */
export function trialIn(box) {
  const trial = Number(box.value), count = state.marks.length;
  if (Number.isInteger(trial) && trial >= 1 && trial <= count) return trial;
  update({ notice: count ? `Type a trial's number, from 1 to ${count}.` : "No trial has ended yet." });
  return null;
}
