// Each trial's reward, and the recent rate of success. A mark is s, f, u for an unjudged trial, or l for a lost one.

import { short } from "./dom.js";
import { seek, state } from "./store.js";

const LEFT = 54, RIGHT = 40, TOP = 8, BOTTOM = 18, RECENT = 20, MAX_DOTS = 3000;
const COLOURS = { s: "#15803d", f: "#6b7280", u: "#1f2937", l: "#c2270c" }, ACCENT = "#1d4ed8";

/** The learning curve. A click replays a trial. */
export function curvePanel(canvas) {
  const curve = new Curve(canvas, state.run.trials, trial => seek({ trial }));
  return ({ row }) => {
    curve.extend(0, state);
    curve.select(row?.trial ?? 0);
  };
}

class Curve {
  constructor(canvas, planned, onPick) {
    Object.assign(this, { canvas, planned, marks: "", rewards: [], selected: 0 });
    canvas.onclick = event => {
      const trial = Math.round(0.5 + (event.offsetX - LEFT) / this.span * this.length);
      if (this.marks) onPick(Math.min(Math.max(trial, 1), this.marks.length));
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get length() { return Math.max(this.marks.length, Math.min(this.planned, 20), 1); }

  /** Replaces all that follows the first `after` trials. */
  extend(after, { marks, rewards }) {
    if (marks === this.marks.slice(after)) return;
    this.marks = this.marks.slice(0, after) + marks;
    this.rewards = this.rewards.slice(0, after).concat(rewards);
    this.draw();
  }

  /** Highlights a trial, or with 0 none. */
  select(trial) {
    if (trial === this.selected) return;
    this.selected = trial;
    this.draw();
  }

  draw() {
    const { canvas, marks, rewards } = this, { width, height } = canvas.getBoundingClientRect();
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    this.span = width - LEFT - RIGHT;
    let low = Infinity, high = -Infinity;
    for (const reward of rewards) if (reward !== null) [low, high] = [Math.min(low, reward), Math.max(high, reward)];
    // Rewards that span powers of ten would hide all but the worst trials.
    const compress = Math.max(-low, high) > 100 ? reward => Math.asinh(reward / 10) : reward => reward;
    const x = trial => LEFT + this.span * (trial - 0.5) / this.length;
    const level = share => height - BOTTOM - share * (height - BOTTOM - TOP);
    const y = reward => level(high > low ? (compress(reward) - compress(low)) / (compress(high) - compress(low)) : 0.5);

    context.fillStyle = "#f8fafc";
    context.fillRect(LEFT, 0, this.span, height - BOTTOM + 4);
    context.fillStyle = "#c7d2fe";
    if (this.selected) context.fillRect(x(this.selected) - 3, 0, 6, height - BOTTOM + 4);
    const stride = Math.ceil(marks.length / MAX_DOTS), radius = marks.length > 300 ? 1.3 : 2.8;
    for (let index = 0; index < marks.length; index += stride) {
      context.fillStyle = context.strokeStyle = COLOURS[marks[index]];
      if (marks[index] === "l" || rewards[index] === null) { context.fillText("×", x(index + 1) - 3, level(0) + 3); continue; }
      context.beginPath();
      context.arc(x(index + 1), y(rewards[index]), radius, 0, 2 * Math.PI);
      marks[index] === "s" ? context.fill() : context.stroke();
    }
    const recent = Math.max(RECENT, Math.floor(marks.length / 40));
    const judged = /[sf]/.test(marks);
    context.beginPath();
    for (let index = 0, successes = 0; judged && index < marks.length; index++) {
      successes += (marks[index] === "s") - (marks[index - recent] === "s");
      if (index % stride === 0) context.lineTo(x(index + 1), level(successes / Math.min(index + 1, recent)));
    }
    Object.assign(context, { strokeStyle: ACCENT, lineWidth: 1.5, font: "11px system-ui, sans-serif" });
    context.stroke();

    const label = (text, at, top, textAlign, fillStyle = "#5b6472") =>
      Object.assign(context, { textAlign, fillStyle }).fillText(text, at, top + 4);
    if (high >= low) for (const reward of [low, high]) label(short(reward), LEFT - 6, y(reward), "right");
    if (high !== low) label("reward", LEFT - 6, level(0.5), "right");
    if (judged) for (const share of [0, 0.5, 1]) label(`${100 * share}%`, width - RIGHT + 6, level(share), "left", ACCENT);
    label("trial 1", LEFT, height - 6, "left");
    label(this.length, width - RIGHT, height - 6, "right");
  }
}
