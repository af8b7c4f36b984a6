// What the page shows, and the actions that change it. Panels subscribe, and never call each other.

import { request } from "./request.js";
import { ask, forgetAnswers } from "./source.js";

/** The page's state. Change it with `update`. */
export const state = {
  /** The run's name, task, learner and nodes. */
  run: null,
  /** The running tree, or null if none is under way in the server's process. */
  live: null,
  /** The film of its trial, and the time in it that is due. */
  liveFilm: null,
  /** One event of a recorded trial. */
  frame: null,
  /** The playhead, in seconds into that trial. It may lie between two events. */
  time: 0,
  /** A second trial that is shown beside that one, and its frame at the same time. */
  otherTrial: null,
  other: null,
  /** Whether the page keeps to the live tree or the newest trial. */
  following: true,
  /** The number of the selected node. */
  selected: null,
  /** A letter for each stored trial (see curve.js), its reward, and each node's counts. */
  marks: "",
  rewards: [],
  totals: null,
  /** How many trials a recent rate of success is over. */
  window: 1,
  /** A sentence on the last action, such as why it was refused. */
  notice: "",
  /** How the run stands, once it is not under way in the server's process. */
  ending: null,
  /** Whether the server no longer answers. */
  gone: false,
  /** How many commands the server has yet to answer. */
  unanswered: 0,
};

const listeners = [];
// Counters by which a slow response is known to be out of date.
let seeks = 0, commands = 0;
/** How many of the user's seeks await their answers. The page's own moves give way to them. */
let userSeeks = 0;
let curveCursor = null;

/** Calls `listener` after each change of the state. */
export function subscribe(listener) {
  listeners.push(listener);
}

/** Assigns `changes` to the state, and tells the subscribers. */
export function update(changes = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) {
    try { listener(); } catch (error) { reportError(error); }  // One broken panel must not freeze Stop.
  }
}

/** Whether the page shows the running tree, and not a recording. */
export const isLive = () => Boolean(state.live && state.following);

/** Whether a live run is too fast to be followed, so that only stills of it can be shown. */
export const racing = live => state.run.simulated && !live.speed && !live.why;

/** What the panels draw: the live state, or the frame with its `playhead` in seconds. */
export const view = () => isLive() ? state.live : { ...state.frame, playhead: state.time };

/** Selects a node by its number. The tree brings it into sight. */
export const select = selected => update({ selected });

/**
 * Shows a recorded event.
 * @param {{trial?: number, at?: number, tick?: number, time?: number, move?: string}} where
 *   The trial stays as it is unless it is given. So does the event, unless a trial, tick or time is.
 * @param {{playing?: boolean}} [options] The player's seek leaves the playhead, and gives way to the user's.
 * @returns {Promise<object | null>} The frame, or null if the seek was refused or overtaken.
 */
export async function seek(where, { playing = false } = {}) {
  if (playing && userSeeks) return null;
  const ticket = ++seeks, shown = isLive() ? null : state.frame;
  const elsewhere = ["trial", "tick", "time"].some(key => key in where);
  const here = { trial: shown?.row.trial ?? state.marks.length, at: elsewhere ? -1 : shown?.at ?? -1 };
  if (!playing) userSeeks++;
  try {
    const frame = await ask("frame", { ...here, ...where });
    const time = playing ? state.time : where.time ?? frame.time ?? 0;
    if (ticket !== seeks) return null;
    update({ frame, time, following: false, notice: "" });
    return frame;
  } catch (error) {
    if (ticket === seeks) update({ notice: error.message });
    return null;
  } finally {
    if (!playing) userSeeks--;
  }
}

/** Shows a second trial beside the first, or with null none. A live tree gives way to the newest trial. */
export async function layBeside(otherTrial) {
  if (otherTrial && isLive()) await seek({});
  update({ otherTrial, notice: "" });
}

/** Sends a DebugCommand to the live run. */
export async function send(command) {
  commands++;
  state.unanswered++;
  try {
    Object.assign(state, liveChanges(await request(`command?node=${state.selected ?? ""}`, command)));
    state.following ||= ["pause", "go", "step"].includes(command.do);
    state.notice = "";
  } catch (error) {
    state.notice = error.message;
  }
  commands++;
  update({ unanswered: state.unanswered - 1 });
}

/** Fetches the live state. */
export async function refreshLive() {
  const before = commands, live = await ask("live", { node: state.selected });
  if (before === commands) update(liveChanges(live));  // Or a command's response is more recent.
}

/** What a new live state changes. A new pause selects its node. */
function liveChanges(live) {
  const paused = live && live.node !== null && live.node !== state.live?.node;
  return paused ? { live, following: true, selected: live.node } : { live };
}

/** Fetches the new trials' outcomes and, when following a run from outside, its newest trial. */
export async function refreshTrials() {
  // The answer may begin with trials that a resume has remade, or the operator has corrected.
  const { after, cursor, marks, rewards, totals, window } = await ask("curve", { cursor: curveCursor });
  const differs = trial => trial > after && trial <= state.marks.length
    && (marks[trial - after - 1] !== state.marks[trial - 1] || rewards[trial - after - 1] !== state.rewards[trial - 1]);
  const shown = state.frame?.row.trial, remade = differs(shown);
  if (differs(state.otherTrial)) state.other = null;
  const changed = cursor !== curveCursor || marks !== state.marks.slice(after);
  if (changed && after < state.marks.length) forgetAnswers();
  curveCursor = cursor;
  update({ totals, window, ...changed && { marks: state.marks.slice(0, after) + marks, rewards: state.rewards.slice(0, after).concat(rewards) } });
  const newest = state.marks.length, keepsUp = !state.live && state.following && !state.ending?.trial;
  if (keepsUp && newest && shown !== newest) await showEnd(newest);
  else if (remade) await showEnd(shown);
}

/** Shows a trial's last event, unless the user goes elsewhere meanwhile. */
async function showEnd(trial) {
  if (userSeeks) return;
  const before = seeks, frame = await ask("frame", { trial });
  if (before === seeks) update({ frame, time: frame.time ?? 0 });
}
