// What is known of the selected node.

import { html, quiet, redraw, short } from "./dom.js";
import { state } from "./store.js";

const STATUS_NAMES = { r: "running", s: "success", f: "failure", h: "halted", k: "skipped", "-": "not run" };

/** The selected node's own name, and then its path, which wraps. */
export function nodeNamePanel(element) {
  const title = about => about ? [about.label, html("span", { class: "quiet path" }, about.path)] : "Node";
  return () => redraw(element, state.run.nodes[state.selected] ?? null, title);
}

/** The selected node's status, message, ports, counts and source. */
export function nodePanel(element) {
  return ({ statuses, details, tick }) => {
    const { selected, run } = state, totals = state.totals?.map(row => row[selected]);
    redraw(element, { about: run.nodes[selected], status: statuses?.[selected] ?? "-", detail: details?.[selected], totals, tick }, node);
  };
}

function node({ about, status, detail, totals, tick }) {
  if (!about) return quiet("Click a node to see its ports, its message and its counts.");
  const row = (name, value, attributes = {}) => value ? [html("dt", {}, name), html("dd", attributes, value)] : [];
  const [ends, failures, seconds] = totals ?? [], ports = Object.entries(detail?.ports ?? {});
  const earlier = status !== "r" && ports.length && detail.tick < tick;
  return html("dl", {},
    row("Status", STATUS_NAMES[status] + (earlier ? `; its ports are as at tick ${detail.tick}` : "")),
    row("Message", status === "f" && detail?.message, { class: "message" }),
    ports.flatMap(([name, value]) => row(name, value, { class: "port" })),
    row("Whole run", totals && `ended ${ends} times, failed ${failures}, and took ${short(seconds / (ends || 1))} s each on the rig's clock`),
    row("Wiring", about.wiring),
    row("Source", `${about.file.split("/").slice(-2).join("/")}:${about.line}`, { title: about.file }));
}
