import numpy as np
import pytest

import trialtree
from trialtree.launcher.report.animation import SLOWDOWN
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.trees.bicycle.animation import PANEL, Track, animate_ride

pytestmark = pytest.mark.slow

TOPMOST = """(clip, seconds) => {
  for (const animation of document.getAnimations()) {
    animation.pause();
    animation.currentTime = 1000 * seconds;
  }
  const shown = (frame) => getComputedStyle(frame).visibility == "visible";
  return [...clip.children].findLastIndex(shown);
}"""
LINE_ENDS = """(svg, seconds) => {
  svg.pauseAnimations();
  svg.setCurrentTime(seconds);
  return [...svg.querySelectorAll("polyline")].map((line) => [...line.animatedPoints].at(-1))
    .map((end) => [end.x, end.y]);
}"""


def test_a_clip_shows_each_frame_at_its_time(page, trained):
    with RunFolder.read(trained.run) as folder:
        times = [time for time, _ in folder.store.clip("first").frames]
    page.set_content(trialtree.write_report([trained.run], "report.html").read_text())
    clip = page.get_by_label("Animation of the first trial")
    shown = [clip.evaluate(TOPMOST, SLOWDOWN * (time + 0.005)) for time in times]
    assert shown == list(range(len(times)))


def test_a_ride_plays_in_real_time_and_leans_to_the_left(page):
    seconds = np.arange(0, 10, 0.025)
    zeros = np.zeros_like(seconds)
    track = Track(0.025, np.array([[0, 10]]), zeros, seconds, zeros, 0.02 * seconds, zeros, zeros)
    page.set_content(animate_ride(track).decode())
    svg = page.locator("svg")
    early, late = (np.array(svg.evaluate(LINE_ENDS, time)) for time in (2, 8))
    _, front_hub, *_, head = late - early
    assert front_hub == pytest.approx([0, -6 * PANEL / 15], abs=0.5)  # The map is 15 m high.
    assert head[0] == pytest.approx(-1.7 * 0.4 * PANEL * (np.sin(0.16) - np.sin(0.04)), abs=0.5)
