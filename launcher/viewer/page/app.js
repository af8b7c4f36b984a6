// The page's entry point. It polls the server, and shows either the live run or one event of a recorded trial.

import { Curve } from "./curve.js";
import { byId, html, redraw } from "./dom.js";
import * as panels from "./panels.js";
import { request } from "./request.js";
import { TreeView } from "./tree.js";

const LIVE_MS = 250, CURVE_MS = 1000;
const state = { live: null, frame: null, following: true, selected: null, totals: null, notice: "", gone: false };
const sleep = ms => new Promise(wake => setTimeout(wake, ms));

/** Waits until the run has begun, and returns its description. */
async function overview() {
  for (;; await sleep(LIVE_MS)) {
    try { return await request("run"); } catch (error) { byId("state").textContent = error.message; }
  }
}

const run = await overview();
const tree = new TreeView(byId("tree"), run.nodes, number => { state.selected = number; render(); });
const curve = new Curve(byId("curve"), run.trials, trial => seek({ trial, at: -1 }));
document.title = `${run.name} · Trialtree`;
byId("task").textContent = run.task;
byId("about").textContent = `${run.learner} · seed ${run.seed} · ${run.simulated ? "simulated" : "real rig"} · ${run.name}`;
byId("speed").hidden = byId("force").hidden = !run.simulated;

const showsLive = () => Boolean(state.live && state.following);
const selection = () => `node=${state.selected ?? ""}`;
// Counters by which a slow response is known to be out of date.
let seeks = 0, commands = 0;
let unanswered = 0;  // Commands that the server has yet to answer.

/** Shows a recorded event. `where` has any of trial, at, move and node; the rest stay as they are. */
async function seek(where) {
  const { frame } = state, ticket = ++seeks;
  const here = frame && !showsLive() ? { trial: frame.row.trial, at: frame.at ?? -1 } : { trial: curve.marks.length, at: -1 };
  try {
    const found = await request(`frame?${new URLSearchParams({ ...here, ...where })}`);
    if (ticket !== seeks) return;
    Object.assign(state, { frame: found, following: false, notice: "" });
    if (["why", "failure"].includes(where.move) && !found.missing) {
      tree.reveal(state.selected = found.node);
      state.notice = cause(found);
    }
  } catch (error) {
    state.notice = error.message;
  }
  render();
}

/** A sentence on the leaf that a "why" or "failure" move has found. */
function cause({ node, statuses, details }) {
  const name = run.nodes[node].label;
  if (statuses[node] === "f") return `${name} failed: ${details[node]?.message ?? "no message was kept"}.`;
  return statuses[node] === "r" ? `${name} was still running.` : `${name} decided it.`;
}

/** Sends a DebugCommand to the live run. */
async function send(what) {
  commands++;
  unanswered++;
  try {
    Object.assign(state, { live: await request(`command?${selection()}`, what), notice: "" });
    state.following ||= ["pause", "go", "step"].includes(what.do);
  } catch (error) {
    state.notice = error.message;
  }
  commands++;
  unanswered--;
  render();
}

/** Brings the whole page up to date with `state`. */
function render() {
  const { live, selected } = state, view = (showsLive() ? live : state.frame) ?? {};
  const breaks = (number, when) => Boolean(live?.breaks.some(([n, w]) => n === number && w === when));
  const flags = n => (breaks(n, "before") ? "●" : "") + (breaks(n, "failure") ? "◆" : "") + (live?.forced[n] ? "⚑" : "");
  tree.paint(view.statuses ?? "", view.node, selected, flags);
  const sights = view.sights ?? [];
  redraw(byId("scenes"), sights.filter(sight => sight.marks), panels.scenes);
  redraw(byId("opinions"), sights.filter(sight => sight.columns), panels.opinions);

  const about = run.nodes[selected];
  byId("node-name").textContent = about ? about.path : "Node";
  const totals = state.totals?.map(row => row[selected]), status = view.statuses?.[selected] ?? "-";
  redraw(byId("node"), { about, status, detail: view.details?.[selected], totals, tick: view.tick }, panels.node);
  byId("node-actions").hidden = !(live && about);
  // Until its command is answered, a box that was just clicked is newer than `live`.
  for (const when of unanswered ? [] : ["before", "failure"]) byId(`break-${when}`).checked = breaks(selected, when);
  setValue("force", live?.forced[selected] ?? "");
  renderControls();
  renderTimeline(view);
}

function renderControls() {
  const { live } = state, held = live && live.node !== null;
  let words = state.gone ? "Trialtree has ended, so this page is out of date." : `Replay of ${curve.marks.length} trials`;
  if (live) words = live.stopping ? "Stopping…" : held ? live.why : live.why ? "Pausing at the next safe place…" : `Live, at trial ${live.trial} of ${run.trials}`;
  byId("state").textContent = words;
  byId("controls").hidden = !live;
  byId("follow").hidden = showsLive();
  byId("pause").textContent = live?.why ? "Continue" : "Pause";
  byId("pause").disabled = Boolean(live?.why && !live.ready);
  byId("step").disabled = !(held && live.ready);
  setValue("speed", live?.speed ?? "");
  redraw(byId("questions"), live?.questions ?? [], questions => questions.map(({ id, text, choices }) =>
    html("div", {}, text, Object.entries(choices).map(([key, meaning]) =>
      Object.assign(html("button", {}, meaning), { onclick: () => send({ do: "answer", question: id, key }) })))));
}

function renderTimeline(view) {
  const { row } = view, replayed = Boolean(row && !view.missing);
  curve.select(row?.trial ?? 0);
  setValue("trial", row?.trial ?? view.trial ?? "");
  byId("at").max = view.last ?? 0;
  setValue("at", view.at ?? 0);
  for (const id of ["at", "previous", "next"]) byId(id).disabled = !replayed;
  byId("failure").disabled = !curve.marks;
  byId("why").disabled = !replayed || (row.status === "completed" && row.success !== false && view.statuses[state.selected] !== "f");
  byId("when").textContent = replayed ? `tick ${view.tick} · ${view.time.toFixed(2)} s · event ${view.at + 1} of ${view.last + 1}` : "";
  const own = view.sights?.some(sight => sight.marks?.some(mark => mark.lanes > 1));
  redraw(byId("outcome"), { row, notice: state.notice, note: view.missing, first: view.first, lanes: view.lanes, own }, outcome);
}

/** The line under the timeline that says how the shown trial ended. */
function outcome({ row, notice, note, first, lanes, own }) {
  const said = notice && html("b", {}, `${notice} `);
  if (!row) return said || html("span", { class: "quiet" }, "Click a trial on the curve to replay it.");
  const shared = lanes > 1 && `Trials ${first} to ${first + lanes - 1} ran together. The ${own ? "" : "scene, the "}ports and the learner's view are trial ${first}'s.`;
  return [said, ...verdict(`Trial ${row.trial}`, row, shared, note),
    ...row.decisions.map(decision => html("div", { class: "decision" }, verdict(decision.title, decision)))];
}

/** How a trial or one decision in it ended, with its numbers and any further sentences. */
function verdict(subject, { status, success, message, numbers }, ...more) {
  const words = status !== "completed" ? status : success === null ? "not judged" : success ? "a success" : "a failure";
  const tone = success ? "s" : words === "not judged" ? "" : "f";
  const values = Object.entries(numbers).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
  return [html("b", { class: tone }, `${subject} was ${words}`),
    `${message && `: ${message}`}. `, html("span", { class: "quiet" }, [values.join(" · "), ...more].filter(Boolean).join(". "))];
}

/** Sets an input, unless the user is typing in it. */
function setValue(id, value) {
  const element = byId(id), typing = document.activeElement === element && element.type === "number" && showsLive();
  if (!typing && element.dataset.shown !== String(value)) element.value = element.dataset.shown = value;
}

let matches = [], matchAt = 0;
const showMatch = () => {
  byId("found").textContent = byId("search").value && (matches.length ? `${matchAt + 1} of ${matches.length}` : "none");
  if (matches.length) tree.reveal(state.selected = matches[matchAt]);
  render();
};
byId("search").oninput = event => { [matches, matchAt] = [tree.search(event.target.value), 0]; showMatch(); };
byId("search").onkeydown = event => { if (event.key === "Enter") showMatch(matchAt = (matchAt + 1) % (matches.length || 1)); };
byId("fit").onclick = () => tree.fit();
byId("fold").onclick = () => tree.fold(true);
byId("unfold").onclick = () => tree.fold(false);
byId("trial").onchange = event => seek({ trial: event.target.value, at: -1 });
byId("at").oninput = event => seek({ at: event.target.value });
for (const move of ["previous", "next", "failure"]) byId(move).onclick = () => seek({ move });
byId("why").onclick = () => seek({ move: "why", ...state.selected !== null && { node: state.selected } });
document.onkeydown = ({ key, target }) => {
  if (!["INPUT", "SELECT"].includes(target.tagName)) byId({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click();
};
// On a real rig, a held key or a second click is no consent to move. The server checks that too.
for (const consent of run.simulated ? [] : ["questions", "pause", "step"].map(byId)) {
  consent.addEventListener("keydown", event => { if (event.repeat && event.key !== "Tab") event.preventDefault(); }, true);
  consent.addEventListener("click", event => { if (event.detail > 1) event.stopImmediatePropagation(); }, true);
}
byId("follow").onclick = () => { state.following = true; render(); };
byId("pause").onclick = () => send({ do: state.live.why ? "go" : "pause" });
for (const id of ["step", "stop"]) byId(id).onclick = () => send({ do: id });
byId("speed").onchange = event => send({ do: "speed", speed: Number(event.target.value) || null });
byId("force").onchange = ({ target: { value } }) => send({ do: "force", node: state.selected, on: Boolean(value), result: value || "FAILURE" });
for (const when of ["before", "failure"]) {
  byId(`break-${when}`).onchange = event => send({ do: "break", node: state.selected, when, on: event.target.checked });
}

async function updateCurve() {
  const after = Math.max(curve.marks.length - 1, 0), more = await request(`curve?after=${after}`);
  curve.extend(after, more);  // From one before, which the operator may have relabelled.
  state.totals = more.totals;
}

/** Fetches the live state, and the new rows of the curve when they are due. */
async function poll(curveIsDue) {
  const before = commands, live = await request(`live?${selection()}`), was = state.live;
  if (before !== commands) return;  // A command's response is more recent.
  state.live = live;
  if (live && live.node !== null && live.node !== was?.node) {
    state.following = true;
    tree.reveal(state.selected = live.node);
  }
  if (curveIsDue || !live) await updateCurve();
  if (!live && state.following && curve.marks && state.frame?.row.trial !== curve.marks.length) {
    state.frame = await request(`frame?trial=${curve.marks.length}&at=-1`);
  }
}

/** Nobody can follow a simulator at full speed, and drawing it would take the run's processor. */
function pollingPeriod() {
  const { live } = state;
  return !live ? CURVE_MS : run.simulated && !live.speed && !live.why ? 3 * LIVE_MS : LIVE_MS;
}

for (let curveDue = 0; ; await sleep(pollingPeriod())) {
  const due = performance.now() >= curveDue;
  if (due) curveDue = performance.now() + CURVE_MS;
  try {
    await poll(due);
    state.gone = false;
  } catch (error) {
    Object.assign(state, error instanceof TypeError ? { gone: true, live: null } : { notice: error.message });
  }
  render();
}
