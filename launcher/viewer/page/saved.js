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

const beyond = () => new Error(`This file holds trial ${answers.run.saved} alone.`);

/** As the server's, except that an event that was not kept gives way to the one before it. */
function frame({ at = -1, tick, time, move, node }) {
  const here = tick !== undefined ? upTo("tick", tick) : time !== undefined ? upTo("time", time) : at < 0 ? frames.at(-1) : upTo("at", at);
  if (!move) return unpack(here);
  if (move === "previous") return unpack(upTo("tick", here.tick - 1));
  if (move === "next") return unpack(upTo("tick", (frames.find(later => later.at > here.at) ?? here).tick));
  const { reasons = {} } = unpack(here), why = move === "why" ? reasons[node] ?? answers.why : reasons[move];
  if (!why) throw beyond();
  return { ...unpack(upTo("at", why.at)), node: why.node, why };
}

replaceSource(async (name, { trial = answers.run.saved, ...where }) => {
  if (trial !== answers.run.saved) throw beyond();
  return name === "frame" ? frame(where) : answers[name] ?? null;
});
document.body.classList.add("saved");
await import("./app.js");
