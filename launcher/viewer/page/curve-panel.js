// The learning curve with its tools, kept in step with the store.

import { Curve } from "./curve.js";
import { byId, html, short } from "./dom.js";
import { layBeside, seek, state, update } from "./store.js";

const OUTCOMES = { s: "a success", f: "a failure", u: "not judged", l: "lost" };
const DRAG_PIXELS = 4, WHEEL_PIXELS = 300;

/** A click replays a trial, and with Shift lays it beside the shown one. The wheel zooms, and dragging pans. */
export function curvePanel(canvas) {
  const curve = new Curve(canvas, state.run.trials);
  listen(canvas, curve);
  let counted = null;
  return ({ row }) => {
    const { marks, rewards, window, otherTrial } = state;
    curve.show({ marks, rewards, window, highlighted: row ? [row.trial, otherTrial].filter(Boolean) : [] });
    byId("whole-run").hidden = !curve.zoom;
    if (marks === counted) return;
    counted = marks;
    byId("tally").textContent = tally(marks);
    byId("rate").textContent = /[sf]/.test(marks) ? `— success in the last ${window}` : "";
  };
}

/** The same counts as the run's summary gives. */
function tally(marks) {
  const [successes, lost] = ["s", "l"].map(mark => marks.split(mark).length - 1);
  const rate = /[sf]/.test(marks) && `${successes} of ${marks.length} succeeded`;
  return [rate, lost && `${lost} lost`].filter(Boolean).join(", ");
}

function listen(canvas, curve) {
  const ring = html("div", { class: "ring", hidden: "" }), tip = html("div", { id: "tip", role: "tooltip", hidden: "" });
  canvas.before(ring, tip);
  const pixelOf = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const hover = event => {
    const trial = event && curve.trialAt(...pixelOf(event));
    ring.hidden = tip.hidden = !trial;
    if (!trial) return;
    const [x, y] = curve.placeOf(trial), mark = state.marks[trial - 1], reward = state.rewards[trial - 1];
    tip.textContent = `Trial ${trial}: ${OUTCOMES[mark]}${mark === "l" || reward === null ? "" : `, reward ${short(reward)}`}`;
    tip.classList.toggle("leftward", x > canvas.clientWidth / 2);
    for (const { style } of [ring, tip]) Object.assign(style, { left: `${canvas.offsetLeft + x}px`, top: `${canvas.offsetTop + y}px` });
  };
  let press = null;
  canvas.onpointerdown = event => {
    if (event.button !== 0) return;  // A context menu would swallow its release.
    press = { x: event.clientX, dragged: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = event => {
    if (press && (press.dragged || Math.abs(event.clientX - press.x) > DRAG_PIXELS)) {
      curve.pan(event.clientX - press.x);
      press = { x: event.clientX, dragged: true };
    }
    hover(event);
  };
  canvas.onpointerup = event => {
    const trial = press && !press.dragged && curve.trialAt(...pixelOf(event));
    press = null;
    if (trial) event.shiftKey ? layBeside(trial) : seek({ trial });
  };
  canvas.onpointercancel = () => { press = null; };
  canvas.onpointerleave = () => hover(null);
  canvas.onwheel = event => {
    event.preventDefault();
    curve.magnify(Math.exp(-event.deltaY / WHEEL_PIXELS), pixelOf(event)[0]);
    hover(event);
    update();
  };
  byId("whole-run").onclick = () => {
    curve.magnify(0);
    update();
  };
}
