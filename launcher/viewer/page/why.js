// Going to a failure, and saying what caused it.

import { byId } from "./dom.js";
import { seek, state, update } from "./store.js";

/** The buttons that find failures, and in `element` the cause of the one that was found. */
export function whyPanel(element) {
  let found = null;
  const goTo = async where => {
    const frame = await seek(where);
    if (!frame || frame.missing) return;
    found = frame;
    update({ selected: frame.node });
  };
  byId("failure").onclick = () => goTo({ move: "failure" });
  byId("why").onclick = () => goTo({ move: "why", node: state.selected });
  return ({ row, missing, statuses }) => {
    const wentWell = row?.status === "completed" && row.success !== false;
    byId("failure").disabled = !state.marks;
    byId("why").disabled = !row || Boolean(missing) || (wentWell && statuses[state.selected] !== "f");
    element.textContent = row && found === state.frame ? cause(found) : "";
  };
}

function cause({ node, statuses, details }) {
  const name = state.run.nodes[node].label;
  if (statuses[node] === "f") return `${name} failed: ${details[node]?.message ?? "no message was kept"}.`;
  return statuses[node] === "r" ? `${name} was still running.` : `${name} decided it.`;
}
