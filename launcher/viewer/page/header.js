// What run this is.

import { byId } from "./dom.js";
import { state } from "./store.js";

/** Names the run in the header and in the window's title. */
export function headerPanel(element) {
  const { task, learner, seed, rig, evaluation, name } = state.run;
  document.title = `${name} · Trialtree`;
  byId("task").textContent = task;
  byId("evaluation").hidden = !evaluation;
  element.textContent = element.title = `${learner} · seed ${seed} · ${rig} · ${name}`;
  return () => {};
}
