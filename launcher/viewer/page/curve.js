// Each trial's reward, and the recent rate of success. A mark is s, f, u for an unjudged trial, or l for a lost one.

import { clamp, short } from "./dom.js";

// In pixels. Trials without a reward lie in a lane under the others.
const LEFT = 64, RIGHT = 40, TOP = 8, BOTTOM = 18, LANE = 9, REACH = 8;
const MIN_SHOWN = 10, MIN_AXIS = 20, MAX_LARGE_DOTS = 300, WIDE_REWARD = 100;
const COLOURS = { s: "#15803d", f: "#4b5563", u: "#1f2937", l: "#c2270c" }, ACCENT = "#1d4ed8", QUIET = "#5b6472";
/** From the bottom up, so that no success hides a failure. */
const LAYERS = "sufl";

/** Short enough for the margin, however small or large it is. */
const axisText = number => short(number).length > 8 ? number.toExponential(2) : short(number);

/** The learning curve on a canvas. Trial n lies between n − 1 and n on its horizontal axis. */
export class Curve {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} planned How many trials the run is meant to reach.
   */
  constructor(canvas, planned) {
    Object.assign(this, { canvas, planned, marks: "", rewards: [], window: 1, highlighted: [] });
    /** The ends of the axis, or null for the whole run. */
    this.zoom = null;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  /** Shows these trials, with a rate over each `window` of them, and a band on each `highlighted` one. */
  show({ marks, rewards, window, highlighted }) {
    const moved = String(highlighted) !== String(this.highlighted);
    if (!moved && marks === this.marks && rewards === this.rewards && window === this.window) return;
    Object.assign(this, { marks, rewards, window, highlighted });
    const [start, end] = this.#axis, [trial] = highlighted;
    if (moved && (trial <= start || trial > end)) this.#showSpan(trial - (end - start) / 2, end - start);
    else this.#draw();
  }

  /** Magnifies by `factor` about a pixel's column. With 0 it shows the whole run. */
  magnify(factor, x = LEFT) {
    const [start, end] = this.#axis, share = (x - LEFT) / this.span;
    const length = clamp((end - start) / factor, MIN_SHOWN, this.#length);
    this.#showSpan(start + share * (end - start - length), length);
  }

  /** Moves the trials to the right by so many pixels. */
  pan(pixels) {
    const [start, end] = this.#axis;
    this.#showSpan(start - pixels / this.span * (end - start), end - start);
  }

  /** The trial whose mark is on top at a pixel, or else the nearest mark's, or else the column's. Null if there are none. */
  trialAt(x, y) {
    if (!this.marks) return null;
    const column = pixel => clamp(Math.ceil(this.#coordinate(pixel)), 1, this.marks.length);
    let best = { trial: column(x), layer: -1, distance: REACH };
    for (let trial = column(x - REACH); trial <= column(x + REACH); trial++) {
      const distance = Math.hypot(this.#x(trial) - x, this.#y(trial) - y);
      const layer = distance <= this.radius + 1 ? LAYERS.indexOf(this.marks[trial - 1]) : -1;
      if (layer > best.layer || (layer === best.layer && distance < best.distance)) best = { trial, layer, distance };
    }
    return best.trial;
  }

  /** Where a trial's mark is, in the canvas's pixels. */
  placeOf(trial) {
    return [this.#x(trial), this.#y(trial)];
  }

  get #length() { return Math.max(this.marks.length, Math.min(this.planned, MIN_AXIS), 1); }

  get #axis() { return this.zoom ?? [0, this.#length]; }

  #showSpan(start, length) {
    start = clamp(start, 0, this.#length - length);
    this.zoom = length < this.#length ? [start, start + length] : null;
    this.#draw();
  }

  #coordinate(x) {
    const [start, end] = this.#axis;
    return start + (x - LEFT) / this.span * (end - start);
  }

  #x(trial) {
    const [start, end] = this.#axis;
    return LEFT + this.span * (trial - 0.5 - start) / (end - start);
  }

  #y(trial) {
    const reward = this.#reward(trial);
    return reward === null ? this.#level(0) + LANE : this.#level(this.shareOf(reward));
  }

  #level(share) { return TOP + (1 - share) * (this.height - BOTTOM - LANE - TOP); }

  #reward(trial) { return this.marks[trial - 1] === "l" ? null : this.rewards[trial - 1]; }

  #draw() {
    const { canvas, marks } = this, { width, height } = canvas.getBoundingClientRect();
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this, { height, span: width - LEFT - RIGHT });
    const [start, end] = this.#axis, first = Math.round(start) + 1, last = Math.min(Math.round(end), marks.length);
    this.radius = last - first > MAX_LARGE_DOTS ? 1.6 : 2.8;
    const range = this.#scaleRewards(first, last), context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = "#f8fafc";
    context.fillRect(LEFT, 0, this.span, height - BOTTOM + 4);
    context.fillStyle = "#c7d2fe";
    for (const trial of this.highlighted) if (trial >= first && trial <= last) context.fillRect(this.#x(trial) - 3, 0, 6, height - BOTTOM + 4);
    const judged = /[sf]/.test(marks);
    for (const mark of LAYERS) {
      if (mark === "f" && judged) this.#drawRate(context, first, last);
      this.#drawMarks(context, mark, first, last);
    }
    context.font = "11px system-ui, sans-serif";
    const label = (text, x, y, textAlign, fillStyle = QUIET) => Object.assign(context, { textAlign, fillStyle }).fillText(text, x, y + 4);
    for (const reward of range) label(axisText(reward), LEFT - 6, this.#level(this.shareOf(reward)), "right");
    if (range.length > 1) label("reward", LEFT - 6, this.#level(0.5), "right");
    if (judged) for (const share of [0, 0.5, 1]) label(`${100 * share}%`, width - RIGHT + 6, this.#level(share), "left", ACCENT);
    label(`trial ${first}`, LEFT, height - 6, "left");
    label(Math.round(end), width - RIGHT, height - 6, "right");
  }

  /** Fits the vertical axis to these trials, and returns their lowest and highest rewards, without repeats. */
  #scaleRewards(first, last) {
    let low = Infinity, high = -Infinity;
    for (let trial = first; trial <= last; trial++) {
      const reward = this.#reward(trial);
      if (reward !== null) [low, high] = [Math.min(low, reward), Math.max(high, reward)];
    }
    // Rewards that span powers of ten would hide all but the worst trials.
    const compress = Math.max(-low, high) > WIDE_REWARD ? reward => Math.asinh(reward / 10) : reward => reward;
    this.shareOf = reward => high > low ? (compress(reward) - compress(low)) / (compress(high) - compress(low)) : 0.5;
    return low > high ? [] : [...new Set([low, high])];
  }

  /** Draws every trial that has this mark. Those that share a pixel are drawn once. */
  #drawMarks(context, mark, first, last) {
    const { marks, radius } = this, drawn = new Set();
    Object.assign(context, { strokeStyle: COLOURS[mark], fillStyle: mark === "s" ? COLOURS.s : "white", lineWidth: 1.2 });
    for (let trial = first; trial <= last; trial++) {
      if (marks[trial - 1] !== mark) continue;
      const [x, y] = this.placeOf(trial), pixel = Math.round(x) * 2 ** 12 + Math.round(y);
      if (drawn.has(pixel)) continue;
      drawn.add(pixel);
      context.beginPath();
      if (mark === "l") {
        for (const side of [-radius, radius]) {
          context.moveTo(x - side, y - radius);
          context.lineTo(x + side, y + radius);
        }
      } else {
        context.arc(x, y, mark === "u" ? radius / 2 : radius, 0, 2 * Math.PI);
        context.fill();
      }
      if (mark !== "s") context.stroke();
    }
  }

  #drawRate(context, first, last) {
    const { marks, window } = this, stride = Math.ceil((last - first + 1) / this.span);
    context.beginPath();
    for (let trial = 1, successes = 0; trial <= last; trial++) {
      successes += (marks[trial - 1] === "s") - (marks[trial - 1 - window] === "s");
      if (trial >= first && (last - trial) % stride === 0) context.lineTo(this.#x(trial), this.#level(successes / Math.min(trial, window)));
    }
    Object.assign(context, { strokeStyle: ACCENT, lineWidth: 1.5 }).stroke();
  }
}
