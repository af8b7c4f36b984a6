"""Domain randomisation of colours, lighting and noise, with a held-out share for evaluation."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.desk.desk_file import Desk
from trialtree.sims.desk.renderer import Light, Render

BANDS = 12
"""The circle of hues, and that of the light's azimuths, is divided into so many bands."""
HELD_OUT_SHARE = 0.25
"""The share of each band that training never samples."""
CANDIDATES_PER_CLASS = 4
DESK_SATURATIONS, PART_SATURATIONS, PART_VALUES = (0, 0.15), (0.7, 0.95), (0.7, 1)
"""The ranges of a pale desk's colour and of its parts', where the desk file gives their hues."""
MIN_CONTRAST = 0.3
"""The distance from the desk's colour, in the unit RGB cube, that an object's should have."""
DARK_REFLECTANCE = 0.35
"""Of an object's dark parts, against the rest of it."""
NOISE_SHAPE = (1024, 1024, 3)
"""A picture's noise is a window of this, which is quicker than sampling it anew."""
DAMAGE_ON_OBJECT = 0.7
"""The probability that a wrong patch is centred on an object."""
DAMAGE_RANDOM_CLASS = 0.7
"""The probability that it has a random class. If not, it is background."""
DAMAGE_RADII = (0.003, 0.02)
"""The range of its semi-axes, as shares of the mask's width."""


def sample_turns(rng: np.random.Generator, *, held_out: bool, count: int = 1) -> Array:
    """Angles as shares of a full turn, from the held-out strip of a band or from its rest."""
    low, high = (0, HELD_OUT_SHARE) if held_out else (HELD_OUT_SHARE, 1)
    return (rng.integers(BANDS, size=count) + rng.uniform(low, high, count)) / BANDS


def sample_light(rng: np.random.Generator, *, held_out: bool) -> Light:
    """A light from above, at an azimuth that is held out or one that is not."""
    azimuth = math.tau * sample_turns(rng, held_out=held_out).item()
    height = rng.uniform(1.2, 4)
    return Light((math.cos(azimuth), math.sin(azimuth), height), ambient=rng.uniform(0.45, 0.75))


@dataclass(frozen=True, eq=False)
class Appearance:
    """The colours of a desk and the flaws of a camera, which turn a `Render` into a picture."""

    colours: NDArray[np.float32]
    """BGR from 0 to 1, shape (classes, 3). No class has a typical colour."""
    texture: NDArray[np.float32]
    """A small grid of brightness factors, which is stretched over the desk's top."""
    blur: float
    """The standard deviation of a Gaussian blur, in pixels."""
    noise: float
    """The standard deviation of each pixel's noise, in grey levels."""

    @classmethod
    def sample(cls, classes: int, rng: np.random.Generator, *, held_out: bool) -> "Appearance":
        """A random appearance of so many classes, with hues that are held out or are not."""
        count = CANDIDATES_PER_CLASS * classes
        hues = 360 * sample_turns(rng, held_out=held_out, count=count)
        saturations = rng.uniform(0.1, 0.9, count)
        values = rng.uniform(0.3, 1, count)
        hsv = np.stack([hues, saturations, values], axis=1).astype(np.float32)
        candidates = cv2.cvtColor(hsv[None], cv2.COLOR_HSV2BGR)[0]
        desk, others = candidates[0], candidates[1:]
        # Objects that match the desk are hard for a person too, so those colours come last.
        faint = np.linalg.norm(others - desk, axis=1) < MIN_CONTRAST
        colours = np.vstack([desk, others[np.argsort(faint, kind="stable")]])[:classes]
        # Few cells one way and many the other, like the grain of wood.
        cells = rng.permutation([rng.integers(2, 8), rng.integers(4, 60)])
        texture = rng.normal(1, rng.uniform(0, 0.08), cells).astype(np.float32)
        return cls(colours, texture, blur=rng.uniform(0.3, 0.7), noise=rng.uniform(1, 5))

    @classmethod
    def of_desk(cls, desk: Desk, rng: np.random.Generator) -> "Appearance":
        """A held-out appearance. If the desk file has colours, each part is near its own hue."""
        appearance = cls.sample(len(desk.classes), rng, held_out=True)
        if not desk.colours:
            return appearance
        hsv = [(rng.uniform(0, 360), rng.uniform(*DESK_SATURATIONS), rng.uniform(*PART_VALUES))]
        for colour in desk.colours.values():
            hue = (colour.hue_deg + rng.uniform(-0.5, 0.5) * colour.tolerance_deg) % 360
            hsv.append((hue, rng.uniform(*PART_SATURATIONS), rng.uniform(*PART_VALUES)))
        colours = cv2.cvtColor(np.array([hsv], np.float32), cv2.COLOR_HSV2BGR)[0]
        return replace(appearance, colours=colours)

    def paint(self, render: Render, rng: np.random.Generator) -> Image:
        """The BGR picture of a render, shape (rows, columns, 3). `rng` chooses its noise."""
        height, width = render.mask.shape
        texture = cv2.resize(self.texture, (width, height), interpolation=cv2.INTER_CUBIC)
        reflectance = np.where(render.mask == 0, texture, np.float32(1))
        reflectance[render.dark] = DARK_REFLECTANCE
        lit = np.take(self.colours, render.mask, axis=0) * (reflectance * render.shading)[..., None]
        row, column = rng.integers(np.subtract(NOISE_SHAPE[:2], (height, width)) + 1)
        noise = _noise()[row : row + height, column : column + width]
        noisy = cv2.scaleAdd(noise, self.noise, cv2.GaussianBlur(lit, (3, 3), self.blur))
        return cast(Image, cv2.convertScaleAbs(noisy))


def damage(mask: Image, classes: int, mean_patches: float, rng: np.random.Generator) -> Image:
    """The mask as a poor segmenter would give it, with a Poisson number of wrong ellipses."""
    count = rng.poisson(mean_patches)
    if not count:
        return mask
    damaged = mask.copy()
    object_pixels = np.argwhere(mask)
    for _ in range(count):
        if len(object_pixels) and rng.random() < DAMAGE_ON_OBJECT:
            row, column = rng.choice(object_pixels).tolist()
        else:
            row, column = rng.integers(mask.shape).tolist()
        axes = np.ceil(mask.shape[1] * rng.uniform(*DAMAGE_RADII, 2)).astype(int).tolist()
        label = int(rng.integers(classes))
        if rng.random() >= DAMAGE_RANDOM_CLASS:
            label = 0
        cv2.ellipse(damaged, (column, row), axes, rng.uniform(0, 180), 0, 360, label, cv2.FILLED)
    return damaged


@cache
def _noise() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(NOISE_SHAPE, np.float32)
