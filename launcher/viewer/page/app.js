// The page's entry point: it puts each panel in its place, and keeps the store up to date.
//
// A panel is a function that is given its element once, and returns a function that draws a view.

import { followAddress } from "./address.js";
import { comparePanel } from "./compare.js";
import { controlsPanel } from "./controls.js";
import { curvePanel } from "./curve-panel.js";
import { byId } from "./dom.js";
import { refreshLiveFilm } from "./film-source.js";
import { filmPanel } from "./film.js";
import { headerPanel } from "./header.js";
import { nodeNamePanel, nodePanel } from "./node.js";
import { opinionPanel } from "./opinions.js";
import { outcomePanel } from "./outcome.js";
import { playerPanel } from "./player.js";
import { plotPanel } from "./plots.js";
import { ServerGone } from "./request.js";
import { savePanel } from "./save.js";
import { scenePanel } from "./scene.js";
import { ask } from "./source.js";
import { racing, refreshLive, refreshTrials, state, subscribe, update, view } from "./store.js";
import { timelinePanel } from "./timeline.js";
import { treePanel } from "./tree-panel.js";
import { endingPanel, refreshEnding, whyPanel } from "./why.js";

/** By the id of their element. There is one of each. */
const PAGE_PANELS = {
  about: headerPanel,
  controls: controlsPanel,
  tree: treePanel,
  curve: curvePanel,
  save: savePanel,
  timeline: timelinePanel,
  player: playerPanel,
  explanation: whyPanel,
  ending: endingPanel,
};

/** Those that draw one trial. Each is mounted again for a second trial, so it keeps no module state. */
const TRIAL_PANELS = {
  film: filmPanel,
  scenes: scenePanel,
  plots: plotPanel,
  opinions: opinionPanel,
  "node-name": nodeNamePanel,
  node: nodePanel,
  outcome: outcomePanel,
};

const LIVE_MS = 250, TRIALS_MS = 1000;
const sleep = ms => new Promise(wake => setTimeout(wake, ms));

/** Waits until the run has begun, and returns its description. */
async function overview() {
  for (;; await sleep(LIVE_MS)) {
    try { return await ask("run"); } catch (error) { byId("state").textContent = error.message; }
  }
}

/** Nobody can follow a simulator at full speed, and drawing it would take the run's processor. */
const pollingPeriod = () => !state.live ? TRIALS_MS : racing(state.live) ? 3 * LIVE_MS : LIVE_MS;

async function poll() {
  for (let trialsDue = 0; ; await sleep(pollingPeriod())) {
    try {
      await refreshLive();
      await refreshLiveFilm();
      if (!state.live || performance.now() >= trialsDue) {
        trialsDue = performance.now() + TRIALS_MS;
        await refreshTrials();
      }
      await refreshEnding();
      if (state.gone) update({ gone: false });
    } catch (error) {
      update(error instanceof ServerGone ? { gone: true, live: null } : { notice: error.message });
    }
  }
}

state.run = await overview();
for (const [id, panel] of Object.entries({ ...PAGE_PANELS, ...TRIAL_PANELS, beside: comparePanel(TRIAL_PANELS) })) {
  const draw = panel(byId(id));
  subscribe(() => draw(view()));
}
update();
await followAddress();
poll();
