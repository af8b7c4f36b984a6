// The tree with its tools, kept in step with the store.

import { byId } from "./dom.js";
import { select, state } from "./store.js";
import { SYMBOLS, TreeView } from "./tree.js";

/** Paints the tree. It keeps in sight the node that was just selected, or else a replay's running leaf. */
export function treePanel(element) {
  const tree = new TreeView(element, state.run.nodes, select);
  byId("fit").onclick = () => tree.fit();
  for (const id of ["fold", "unfold"]) {
    byId(id).onclick = () => {
      tree.fold(id === "fold");
      tree.follow(state.selected ?? 0);
    };
  }
  listenToSearch(tree);
  let before = {};
  return view => {
    const { selected } = state, running = view.row ? view.statuses?.lastIndexOf("r") : -1;
    tree.paint({ ...view, selected, flagsOf: number => flagsOf(number) + difference(view, number) });
    if (selected !== before.selected && selected !== null) tree.reveal(selected);
    else if (running !== before.running && running >= 0) tree.follow(running);
    before = { selected, running };
  };
}

function flagsOf(number) {
  const { live } = state;
  const breaks = when => live?.breaks.some(([n, w]) => n === number && w === when);
  return (breaks("before") ? "●" : "") + (breaks("failure") ? "◆" : "") + (live?.forced[number] ? "⚑" : "");
}

/** The node's status in the trial that is laid beside this one, where that differs. */
function difference({ row, statuses }, number) {
  const { other, otherTrial } = state, status = other?.statuses?.[number];
  if (!row || other?.row.trial !== otherTrial || !status || status === statuses?.[number]) return "";
  return ` ${SYMBOLS[status] || "not run"} in ${otherTrial}`;
}

function listenToSearch(tree) {
  const box = byId("search");
  let matches = [], place = 0;
  const show = () => {
    byId("found").textContent = box.value && (matches.length ? `${place + 1} of ${matches.length}` : "none");
    if (!matches.length) return;
    tree.reveal(matches[place]);
    select(matches[place]);
  };
  box.oninput = () => {
    [matches, place] = [tree.search(box.value), 0];
    show();
  };
  box.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    place = (place + 1) % (matches.length || 1);
    show();
  };
}
