// The film that belongs to a view, and the time in it. A live film plays by itself between two polls.

import { ask, askOnce } from "./source.js";
import { isLive, racing, state, update } from "./store.js";

const FRAME_MS = 40;
/** The seconds in which a live film makes up for any lag. */
const CATCH_UP = 0.7;

/** Fetches the film of the trial under way. */
export async function refreshLiveFilm() {
  if (!isLive()) return;
  const answer = await ask("live-film", { known: state.liveFilm?.film.take });
  if (answer) update({ liveFilm: { film: answer.bodies ? answer : state.liveFilm.film, time: answer.time } });
}

/**
 * Makes a panel's drawing function from one that draws a film.
 * @param {(film: object | null | undefined, time: number) => void} draw
 *   The film is undefined while it is being fetched, and null if the trial has none.
 */
export function followFilm(draw) {
  let view = {}, loaded = {}, playing = {}, timer = 0;

  function replay() {
    const trial = view.row?.trial;
    if (trial === undefined) return draw(null, 0);
    // A resumed run makes anew a trial that was cut short.
    const key = `${trial} ${view.row.status} ${view.last}`;
    if (loaded.key !== key) {
      const mine = loaded = { key };
      askOnce("film", trial).catch(() => null).then(film => { mine.film = film; show(); });
    }
    draw(loaded.film, view.playhead);
  }

  function play() {
    const { film, time: due } = state.liveFilm ?? {}, now = performance.now();
    if (!film || (film.trial !== view.trial && !racing(view))) return draw(undefined, 0);
    const before = playing.trial === film.trial ? playing : { time: 0, now };
    const rate = Math.max(view.speed ?? 1, (due - before.time) / CATCH_UP);
    const time = racing(view) ? film.end : Math.min(before.time + rate * Math.min(now - before.now, 250) / 1000, film.end);
    playing = { trial: film.trial, time, now };
    draw(film, time);
    if (time < film.end) timer = setTimeout(show, FRAME_MS);
  }

  function show() {
    clearTimeout(timer);
    if ("playhead" in view) replay(); else play();
  }

  return shown => { view = shown; show(); };
}
