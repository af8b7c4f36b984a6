// Playing a recorded trial: the playhead runs, and the tree keeps in step with it.

import { html } from "./dom.js";
import { followFilm } from "./film-source.js";
import { indexAt } from "./signals.js";
import { seek, state, update } from "./store.js";

const FRAME_MS = 33;
const SPEEDS = { "0.1": "0.1×", "0.25": "¼×", "1": "1×", "4": "4×" };
/** A trial whose steps take almost no time on the rig's clock is played at this many seconds a step. */
const INSTANT_STEP_SECONDS = 0.6, INSTANT_SECONDS = 0.002;

/** Play and its speed. */
export function playerPanel(element) {
  const button = html("button", { id: "play" }, "▶ Play");
  const speed = html("select", { id: "play-speed", "aria-label": "Playing speed" },
    Object.entries(SPEEDS).sort(([a], [b]) => a - b).map(([value, text]) => html("option", { value }, text)));
  speed.value = "1";
  element.append(button, speed);
  let film = null, playing = null;

  function stop() {
    clearInterval(playing?.timer);
    playing = null;
    button.textContent = "▶ Play";
  }

  /** Moves the playhead on, and asks for the tree's state there unless that is still being fetched. */
  function advance() {
    const mine = playing, now = performance.now(), { times, at } = film.events;
    if (!mine.seeking && state.time !== mine.time) return stop();  // Somebody has gone elsewhere.
    const step = film.end / Math.max(times.length - 1, 1), stretch = step < INSTANT_SECONDS ? step / INSTANT_STEP_SECONDS : 1;
    mine.time = Math.min(mine.time + Number(speed.value) * stretch * (now - mine.now) / 1000, film.end);
    mine.now = now;
    const event = at[Math.max(indexAt(times, mine.time), 0)];
    if (!mine.seeking && event !== state.frame.at) {
      mine.seeking = true;
      seek({ at: event }, { playing: true }).then(frame => { mine.seeking = false; if (!frame && playing === mine) stop(); });
    }
    update({ time: mine.time });
    if (mine.time >= film.end && !mine.seeking && playing === mine) stop();
  }

  button.onclick = () => {
    if (playing) return stop();
    const time = state.time >= film.end ? 0 : state.time;
    playing = { time, now: performance.now(), timer: setInterval(advance, FRAME_MS) };
    button.textContent = "❚❚ Hold";
    update({ time, following: false });
  };

  return followFilm(shown => {
    if (shown !== film) stop();
    film = shown;
    button.disabled = speed.disabled = !film?.events;
  });
}
