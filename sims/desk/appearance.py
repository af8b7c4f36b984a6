"""Colours, lighting and a camera's faults. Those of an evaluation are kept out of training."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.desk.shapes import DeskClass
from trialtree.sims.desk.renderer import Light, Render

BANDS = 12
HELD_OUT_SHARE = 0.25
"""Of each of the bands into which hues, and the light's bearings, are divided."""
MIN_CONTRAST = 0.3
DARK = 0.35
NOISE = np.random.default_rng(0).standard_normal((1024, 1024, 3), np.float32)


def around_circle(rng: np.random.Generator, held_out: bool, count: int = 1) -> Array:
    """Shares of a full turn, from within the held-out strips or from between them."""
    low, high = (0, HELD_OUT_SHARE) if held_out else (HELD_OUT_SHARE, 1)
    return (rng.integers(BANDS, size=count) + rng.uniform(low, high, count)) / BANDS


def draw_light(rng: np.random.Generator, held_out: bool) -> Light:
    bearing, height = math.tau * around_circle(rng, held_out).item(), rng.uniform(1.2, 4)
    return Light((math.cos(bearing), math.sin(bearing), height), rng.uniform(0.45, 0.75))


@dataclass(frozen=True, eq=False)
class Paint:
    colours: NDArray[np.float32]
    """BGR for each class, from 0 to 1. No class has a colour of its own."""
    grain: NDArray[np.float32]
    """A small picture, which is stretched over the desk's top."""
    blur: float
    noise: float

    @classmethod
    def draw(cls, rng: np.random.Generator, held_out: bool) -> "Paint":
        hues = 360 * around_circle(rng, held_out, 4 * len(DeskClass))
        hsv = np.stack([hues, rng.uniform(0.1, 0.9, len(hues)), rng.uniform(0.3, 1, len(hues))], 1)
        drawn = cv2.cvtColor(hsv[None].astype(np.float32), cv2.COLOR_HSV2BGR)[0]
        # Things that match the desk are hard for a person too, so those come last.
        faint = np.linalg.norm(drawn[1:] - drawn[0], axis=1) < MIN_CONTRAST
        colours = drawn[np.append(0, 1 + np.argsort(faint, kind="stable"))[: len(DeskClass)]]
        shape = rng.permutation([rng.integers(2, 8), rng.integers(4, 60)])
        grain = rng.normal(1, rng.uniform(0, 0.08), shape).astype(np.float32)
        return cls(colours, grain, rng.uniform(0.3, 0.7), rng.uniform(1, 5))

    def picture(self, render: Render, rng: np.random.Generator) -> Image:
        height, width = render.mask.shape
        grain = cv2.resize(self.grain, (width, height), interpolation=cv2.INTER_CUBIC)
        tone = np.where(render.mask == DeskClass.BACKGROUND, grain, np.float32(1))
        tone[render.dark] = DARK
        lit = np.take(self.colours, render.mask, axis=0) * (tone * render.shading)[..., None]
        row, column = rng.integers(np.subtract(NOISE.shape[:2], (height, width)) + 1)
        noise = NOISE[row : row + height, column : column + width]
        seen = cv2.scaleAdd(noise, self.noise, cv2.GaussianBlur(lit, (3, 3), self.blur))
        return cast(Image, cv2.convertScaleAbs(seen))


def damage(mask: Image, amount: float, rng: np.random.Generator) -> Image:
    """As a poor segmenter would: about `amount` patches of a wrong class, mostly on things."""
    if not (count := rng.poisson(amount)):
        return mask
    damaged, things = mask.copy(), np.argwhere(mask)
    for _ in range(count):
        on_thing = len(things) and rng.random() < 0.7
        row, column = (rng.choice(things) if on_thing else rng.integers(mask.shape)).tolist()
        axes = np.ceil(mask.shape[1] * rng.uniform(0.003, 0.02, 2)).astype(int).tolist()
        label = int(rng.integers(len(DeskClass))) * (rng.random() < 0.7)
        cv2.ellipse(damaged, (column, row), axes, rng.uniform(0, 180), 0, 360, label, -1)
    return damaged
