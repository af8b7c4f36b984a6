"""Throws measured from a click: python -m benchmarks.clicked_throws renders | flip GIF | balls DIR

GIF is `process_vid.gif` of https://github.com/lishangqiu/WaterBottleFlipProject2, on which its
author drew the bottle's axis. DIR is the folder of `benchmarks.real_throws`. Neither is included.
"""

import math
import sys
from pathlib import Path
from time import process_time

import cv2
import numpy as np

from benchmarks.real_throws import RIM_PX, VIEW
from tests.clear_bottle import film
from tests.support import STANDING_THROW, bench
from trialtree.drivers.video_file import read_video
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.throwing.ball import track_ball
from trialtree.perception.throwing.clicked_ball import BALL, measure_throw
from trialtree.perception.throwing.clicked_flip import BOTTLE, measure_landing
from trialtree.perception.tracking import Tracker

ENDINGS = ("stands", "fell", "stands on its cap")
CLIPS = 21
SPREAD = (4, 4, 4, 15, 20, 80)
"""Of the throws, in degrees and degrees a second."""
CLICKED_FRAME = 3


def renders() -> None:
    rng, right, errors, seconds = np.random.default_rng(0), 0, [], []
    with bench() as flip:
        for seed in range(CLIPS):
            ending, verdict = ENDINGS[seed % 3], None
            while verdict is None or verdict.success == (ending == "fell"):
                verdict = flip.throw(
                    flip.problem.draw(lambda _: rng.normal(STANDING_THROW, SPREAD))
                )
            frames, pixel = film(flip.world, seed, on_cap=ending == ENDINGS[2])
            pictures, began = [frame.image() for frame in frames], process_time()
            try:
                tracker = Tracker.from_click(pictures[CLICKED_FRAME], pixel(CLICKED_FRAME), BOTTLE)
                landing = measure_landing(
                    frames, tracker.track_from(frames, CLICKED_FRAME), length=0.22
                )
            except NotSeenError as error:
                print(f"  {seed}: {ending}, but {error}", flush=True)
                continue
            seconds.append((process_time() - began) / frames[-1].time)
            right += landing.ending == ending
            angle, spin, speed = verdict.measurements.values()
            errors.append(
                (
                    math.remainder(landing.tilt - 270 - angle, 180),
                    landing.spin - spin,
                    landing.horizontal_speed - speed,
                )
            )
            print(f"  {seed}: {ending}: {landing.ending}, {np.round(errors[-1], 2)}", flush=True)
    angle, spin, speed = np.median(np.abs(errors), axis=0)
    print(f"{right} of {CLIPS} right. Median errors: {angle:.1f}°, {spin:.0f}°/s, {speed:.2f} m/s")
    print(f"{np.median(seconds):.1f} s of processor time for a second of film")


def flip(clip: str) -> None:
    frames, began = read_video(clip), process_time()
    outlines = Tracker.from_click(frames[14].image(), (318, 135), BOTTLE).track_from(frames, 14)
    landing = measure_landing(frames, outlines)
    seconds, errors = process_time() - began, []
    pictures = {frame.time: frame.image().astype(int) for frame in frames}
    for outline, tilt in landing.tilts.items():
        blue, green, red = np.moveaxis(pictures[outline.time], -1, 0)
        if len(drawn := np.argwhere(np.minimum(blue, red) - green > 60)) > 15:  # Magenta.
            down, right = cv2.fitLine(drawn.astype("f"), cv2.DIST_L1, 0, 0.01, 0.01)[:2, 0]
            errors.append(abs(math.remainder(math.atan2(right, down) - tilt, math.pi)))
    print(f"it {landing.ending} after {landing.tilt:.0f}°: {seconds:.0f} s, {len(frames)} frames")
    print(f"axis: {math.degrees(np.median(errors)):.1f}° at the median of {len(errors)} frames")


def balls(folder: str) -> None:
    goal = VIEW.to_plane(np.array([RIM_PX], float))[0]
    for number in range(1, 8):
        frames = read_video(Path(folder, f"vid ({number}).mp4"))
        miss, pixels = track_ball(frames, VIEW, goal)
        u, v = pixels[len(pixels) // 2]
        # The click is in the frame in which the colour tracker saw the ball there.
        index = int(
            np.argmax(
                [
                    int(f.image()[int(v), int(u), 2]) - int(f.image()[int(v), int(u), 0])
                    for f in frames
                ]
            )
        )
        try:
            outlines = Tracker.from_click(frames[index].image(), (u, v), BALL).track_from(
                frames, index
            )
            throw = measure_throw(outlines, 2 * VIEW.ball_radius, RIM_PX)
            print(
                f"  clip {number}: {100 * throw.miss:+.1f} cm, and by colour {100 * miss:+.1f}",
                flush=True,
            )
        except NotSeenError as error:
            print(f"  clip {number}: {error}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (renders, flip, balls)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
