"""Draws the README's animation: python -m tools.putt_animation docs/putt.webp

A simulated UR5e's first putts stand beside its last, as a second camera sees them.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import trialtree
from trialtree import Progress
from trialtree.drivers.camera import Camera
from trialtree.launcher.run.live import LiveRun

TRIALS, SHOWN = 30, 3
FPS, SPEED_UP = 8, 2
WIDTH, HEIGHT = 400, 300
SUPERSAMPLING = 2
ONLOOKER = {
    "driver": "scene-camera",
    "fps": FPS,
    "noise": 0,
    "focal_px": 450 * SUPERSAMPLING,
    "centre_px": [(WIDTH * SUPERSAMPLING - 1) / 2, (HEIGHT * SUPERSAMPLING - 1) / 2],
    "position": [0.62, 0.72, 0.62],
    "look_at": [-0.18, 0.0, 0.2],
}


class Filming:
    """Keeps the onlooker's frames of the first and the last trials."""

    def __init__(self) -> None:
        self.films: list[list[Image.Image]] = []

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        self._rig = run.context.rig
        yield

    def trial_ended(self, progress: Progress) -> None:
        if not progress.done:
            return
        if progress.done <= SHOWN or progress.done > TRIALS - SHOWN:
            frames = self._rig.device("onlooker", Camera).frames(since=0)
            self.films.append([_captioned(frame.image(), progress.done) for frame in frames])


def _captioned(bgr: np.ndarray, trial: int) -> Image.Image:
    picture = Image.fromarray(bgr[..., ::-1]).reduce(SUPERSAMPLING)
    ImageDraw.Draw(picture).text((12, 8), f"Trial {trial}", "white", ImageFont.load_default(20))
    return picture


def animation() -> list[Image.Image]:
    """Learn the putt, and return the film of it as a WebP."""
    filming = Filming()
    with TemporaryDirectory() as folder:
        trialtree.run(
            "putt",
            trials=TRIALS,
            out=Path(folder, "run"),
            settings={"rig.arm.model": "ur5e", "rig.onlooker": ONLOOKER},
            watchers=[filming],
            on_progress=filming.trial_ended,
        )
    frames = []
    for early, late in zip(filming.films[:SHOWN], filming.films[SHOWN:], strict=True):
        for left, right in zip_longest(early, late):
            frames.append(Image.fromarray(np.hstack([left or early[-1], right or late[-1]])))
        frames += frames[-1:] * FPS
    return frames


if __name__ == "__main__":
    first, *rest = animation()
    duration = round(1000 / FPS / SPEED_UP)
    first.save(sys.argv[1], save_all=True, append_images=rest, duration=duration, quality=60)
