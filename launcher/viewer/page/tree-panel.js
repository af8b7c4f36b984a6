// The tree with its tools, kept in step with the store.

import { byId, html, redraw } from "./dom.js";
import { select, state } from "./store.js";
import { SYMBOLS, TreeView } from "./tree.js";

/** Paints the tree, brings the selected node into sight, and names it over the node's panel. */
export function treePanel(element) {
  const tree = new TreeView(element, state.run.nodes, select);
  byId("fit").onclick = () => tree.fit();
  byId("fold").onclick = () => tree.fold(true);
  byId("unfold").onclick = () => tree.fold(false);
  listenToSearch(tree);
  let revealed = null;
  return view => {
    const { selected, run } = state;
    tree.paint({ ...view, selected, flagsOf: number => flagsOf(number) + difference(view, number) });
    if (selected !== revealed && selected !== null) tree.reveal(selected);
    revealed = selected;
    redraw(byId("node-name"), run.nodes[selected] ?? null, title);
  };
}

/** The node's own name comes first, since the end of a long path is what matters. */
function title(node) {
  if (!node) return "Node";
  return [html("span", {}, node.label), html("span", { class: "quiet path" }, node.path)];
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
