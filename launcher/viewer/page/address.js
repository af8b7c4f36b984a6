// The address's fragment says what is shown, as in #trial=7&tick=12&event=31&node=Flip/Throw&beside=3.

import { seek, state, subscribe, update } from "./store.js";

/** Browsers refuse to rewrite the address many times a second, as a film would have them do. */
const MIN_PERIOD_MS = 400;
let reading = false;

/** Shows what the address asks for, now and whenever it is edited, and from then on keeps it true. */
export async function followAddress() {
  await read(location.href);
  // By the time that this is called, `write` may have put the old address back.
  addEventListener("hashchange", ({ newURL }) => read(newURL));
  let resting = false;
  const write = () => {
    const fragment = written();
    if (resting || reading || fragment === location.hash.slice(1)) return;
    history.replaceState(null, "", `#${fragment}`);
    resting = true;
    setTimeout(() => { resting = false; write(); }, MIN_PERIOD_MS);
  };
  subscribe(write);
}

async function read(address) {
  const asked = new URLSearchParams(new URL(address).hash.slice(1));
  const number = name => /^\d{1,9}$/.test(asked.get(name)) ? Number(asked.get(name)) : null;
  const trial = state.run.saved ?? number("trial"), [tick, event, beside] = ["tick", "event", "beside"].map(number);
  const node = state.run.nodes.findIndex(({ path }) => path === asked.get("node"));
  reading = true;
  if (trial !== null) {
    // The event is the finer of the two, but the tick is the one that people type.
    const frame = await seek({ trial, at: event === null ? -1 : event - 1 });
    if (frame && tick !== null && frame.tick !== tick) await seek({ tick });
  }
  reading = false;
  update({ selected: node < 0 ? null : node, otherTrial: beside });
}

function written() {
  const { following, frame, selected, otherTrial, run } = state;
  const place = following || !frame ? {} : { trial: frame.row.trial, ...!frame.missing && { tick: frame.tick, event: frame.at + 1 } };
  const parts = Object.entries({ ...place, node: run.nodes[selected]?.path, beside: otherTrial }).filter(([, value]) => value != null);
  return String(new URLSearchParams(parts)).replaceAll("%2F", "/");
}
