// A second trial beside the first, at the same moment of each.

import { byId, html, setValue } from "./dom.js";
import { ask } from "./source.js";
import { layBeside, state, update } from "./store.js";
import { trialIn } from "./timeline.js";

/**
 * Returns the panel of the Beside box. It copies the elements of `panels`, so call it before they are mounted.
 * @param {Object<string, Function>} panels Those that draw one trial, by the id of their element.
 */
export function comparePanel(panels) {
  const copies = copyPlaces(Object.keys(panels));
  return box => {
    let draws = null;
    box.onchange = () => {
      const trial = box.value === "" ? null : trialIn(box);
      if (trial || box.value === "") layBeside(trial);
    };
    byId("alone").onclick = () => layBeside(null);
    const keepInStep = stepKeeper();
    return view => {
      const { otherTrial, other } = state, comparing = Boolean(other && other.row.trial === otherTrial && view.row);
      setValue(box, otherTrial ?? "");
      byId("alone").hidden = !otherTrial;
      document.body.classList.toggle("comparing", comparing);
      keepInStep();
      if (!comparing) return;
      draws ??= Object.entries(panels).map(([id, panel]) => panel(copies.get(id)));
      for (const tag of document.querySelectorAll(".trial-tag")) tag.textContent = `Trial ${(tag.closest(".second") ? other : view).row.trial}`;
      const playhead = atEnd() ? other.time ?? 0 : state.time;
      for (const draw of draws) draw({ ...other, playhead, second: true });
    };
  };
}

/** Trials differ in length, so the end of one is shown beside the end of the other. */
const atEnd = () => state.frame.at === state.frame.last;

/** Returns a function that fetches the second trial's frame if it is out of date, one request at a time. */
function stepKeeper() {
  let fetched = "", busy = false;
  return async () => {
    const { otherTrial: trial, frame } = state;
    if (busy || !trial || !frame) return;
    const where = atEnd() ? { trial, at: -1 } : { trial, time: frame.time };
    if (state.other && JSON.stringify(where) === fetched) return;
    [fetched, busy] = [JSON.stringify(where), true];
    const changes = await ask("frame", where).then(other => ({ other }), error => ({ otherTrial: null, other: null, notice: error.message }));
    busy = false;
    update(changes);
  };
}

/** Puts a hidden copy after the section of each of these elements, and returns the copied elements by their ids. */
function copyPlaces(ids) {
  const copies = new Map();
  for (const original of new Set(ids.map(id => byId(id).closest("section") ?? byId(id)))) {
    original.querySelector("h2")?.prepend(html("span", { class: "trial-tag" }));
    const copy = original.cloneNode(true);
    copy.classList.add("second");
    for (const element of [copy, ...copy.querySelectorAll("[id]")].filter(({ id }) => id)) {
      if (ids.includes(element.id)) copies.set(element.id, element);
      else element.remove();
      element.id += "-2";
    }
    original.after(copy);
  }
  return copies;
}
