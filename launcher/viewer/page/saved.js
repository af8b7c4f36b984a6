// The entry point of a saved trial. It answers the page's queries from the file itself: see saved_trial.py.

import { byId } from "./dom.js";
import { replaceSource } from "./source.js";

const { frames, parts, ...answers } = JSON.parse(byId("answers").textContent);

const mapValues = (table, change) => Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value)]));

function unpack(frame) {
  const part = index => parts[index];
  return mapValues(frame, value => Array.isArray(value) ? value.map(part) : value instanceof Object ? mapValues(value, part) : value);
}

/** The last frame whose `key` is at most `value`, or else the first. */
const upTo = (key, value) => frames.findLast(frame => frame[key] <= value) ?? frames[0];

/** As the server's, except that an event that was not kept gives way to the one before it. */
function frame({ at = -1, tick, time, move }) {
  const here = tick !== undefined ? upTo("tick", tick) : time !== undefined ? upTo("time", time) : at < 0 ? frames.at(-1) : upTo("at", at);
  if (move === "previous") return upTo("tick", here.tick - 1);
  if (move === "next") return upTo("tick", (frames.find(later => later.at > here.at) ?? here).tick);
  return here;
}

replaceSource(async (name, { trial = answers.run.saved, ...where }) => {
  const whole = ["next", "previous", undefined].includes(where.move);
  if (trial !== answers.run.saved || !whole) throw new Error(`This file holds trial ${answers.run.saved} alone.`);
  return name === "frame" ? unpack(frame(where)) : answers[name] ?? null;
});
document.body.classList.add("saved");
await import("./app.js");
