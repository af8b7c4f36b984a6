"""Synthetic faces with a given valence and arousal, drawn from OpenCV's polygons."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np

from trialtree.core.files import free_path
from trialtree.core.frame import Image
from trialtree.core.images import SUBPIXEL_BITS, write_picture
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array
from trialtree.perception.faces.emotions import Emotion
from trialtree.sims.table.noise import add_noise

WIDTH, HEIGHT = 320, 240
"""The size of a portrait, in pixels."""
MAX_PIXEL_NOISE = 5
UNIT_GAIN = 170
ACROSS = np.linspace(-1, 1, 13)
"""Sample points from one end of a brow or a mouth to the other."""
UNIT_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 32))
Shape = tuple[Array, Array]
"""A polygon's complex vertices, in half widths of the head, and its BGR colour."""


@dataclass(frozen=True, eq=False)
class Person:
    """One synthetic person's looks. Colours are BGR, and lengths are in half widths of the head."""

    skin: Array
    hair: Array
    length: float
    """Half of the head's height."""
    eyes_apart: float
    """From the face's midline to the centre of each eye."""
    eye_size: float
    """Half of an eye's width."""
    brow_thickness: float
    mouth_width: float
    """Half of the mouth's width."""
    mouth_at: float
    """How far the mouth is below the head's centre."""
    resting: Array
    """The valence and arousal of their resting face, which are added to every expression."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Sample a person at random."""
        skin = rng.uniform(130, 240) * np.array([0.68, 0.8, 1]) + rng.uniform(-8, 8, 3)
        return cls(
            skin=skin,
            length=rng.uniform(1.2, 1.36),
            eyes_apart=rng.uniform(0.39, 0.46),
            eye_size=rng.uniform(0.17, 0.21),
            brow_thickness=rng.uniform(0.06, 0.1),
            mouth_width=rng.uniform(0.32, 0.42),
            mouth_at=rng.uniform(0.62, 0.72),
            hair=rng.uniform(15, 70) * rng.uniform(0.7, 1.2, 3),
            resting=rng.normal(0, 0.07, 2),
        )


@dataclass(frozen=True, eq=False)
class Sitting:
    """Where a person sits in front of the camera, with the background and the lighting."""

    middle: complex
    """The head's centre in the image, as x + iy in pixels."""
    scale: complex
    """Its modulus is half of the head's width in pixels, and its argument the head's roll."""
    wall: Image
    """The background, a BGR image."""
    light: Image
    """The gain of each pixel and channel, in units of 1 / UNIT_GAIN."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Sample a sitting at random."""
        middle = complex(rng.uniform(110, 210), rng.uniform(100, 135))
        scale = rng.uniform(44, 60) * np.exp(1j * np.radians(rng.uniform(-7, 7)))
        wall = rng.uniform(70, 200, 3) + rng.normal(0, 18, (3, 4, 3))
        gradient = 1 + rng.uniform(-0.2, 0.2) * np.linspace(-1, 1, WIDTH)[:, None]
        light = rng.uniform(0.7, 1.1) * rng.uniform(0.93, 1.07, 3) * gradient
        background = cv2.resize(wall.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT))
        gains = np.rint(light * UNIT_GAIN).astype(np.uint8)[None].repeat(HEIGHT, axis=0)
        return cls(middle, complex(scale), cast(Image, background), gains)


def act_out(emotion: Emotion, rng: np.random.Generator) -> Array:
    """The valence and arousal with which somebody might show `emotion`: weaker, and noisy."""
    return np.asarray(emotion.point * rng.uniform(0.8, 1.05) + rng.normal(0, 0.06, 2))


def portrait(
    person: Person, point: Array | None, sitting: Sitting, rng: np.random.Generator
) -> Image:
    """One video frame of a person: a BGR image of shape (HEIGHT, WIDTH, 3).

    Args:
        person: Whose face it is.
        point: The expression's valence and arousal, or None for a frame with nobody in it.
        sitting: The head's pose, the background and the lighting.
        rng: For the head's jitter and the sensor's noise.
    """
    image = sitting.wall.copy()
    centre = sitting.middle + complex(*rng.normal(0, 1.5, 2))
    if point is not None:
        outlines, ends, colours = _polygons(person, *(point + person.resting))
        pixels = (centre + sitting.scale * outlines) * 2**SUBPIXEL_BITS
        vertices = pixels.view(float).reshape(-1, 2).astype(np.int32)
        for start, end, colour in zip([0, *ends], ends, colours, strict=False):
            cv2.fillPoly(image, [vertices[start:end]], colour, cv2.LINE_AA, SUBPIXEL_BITS)
    lit = cv2.multiply(cv2.GaussianBlur(image, (5, 5), 1.1), sitting.light, scale=1 / UNIT_GAIN)
    return add_noise(cast(Image, lit), MAX_PIXEL_NOISE, rng, grey=True)


@lru_cache(1)  # An expression lasts for several frames.
def _polygons(
    person: Person, valence: float, arousal: float
) -> tuple[Array, list[int], list[list[float]]]:
    """The vertices of a face's shapes in one array, where each shape ends, and its colour."""
    outlines, colours = zip(*_shapes(person, valence, arousal), strict=True)
    ends = np.cumsum([len(outline) for outline in outlines]).tolist()
    return np.concatenate(outlines), ends, [colour.tolist() for colour in colours]


def _shapes(person: Person, valence: float, arousal: float) -> Iterator[Shape]:
    """The shapes of a portrait, from back to front. The imaginary axis points down."""
    yield _ellipse(2.5j, 2, 1.2), person.hair * 1.6  # The shoulders.
    yield _ellipse(-0.2j, 1.1, person.length), person.hair
    yield _ellipse(0.08j, 1, person.length - 0.1), person.skin
    yield _ellipse(0.14j, 0.1, 0.3), person.skin * 1.08  # The nose.
    yield _ellipse(0.37j, 0.19, 0.055), person.skin * 0.6  # Its shadow.
    for side in (-1, 1):
        yield from _eye(person, side, arousal)
        yield _brow(person, side, valence, arousal)
    yield from _mouth(person, valence, arousal)


def _eye(person: Person, side: int, arousal: float) -> Iterator[Shape]:
    """The socket, the white and the iris. Arousal opens the eye."""
    centre = side * person.eyes_apart - 0.2j
    opening = max(0.085 + 0.06 * arousal, 0.015)
    yield _ellipse(centre - 0.03j, 1.5 * person.eye_size, 0.19), person.skin * 0.72
    yield _ellipse(centre, person.eye_size, opening), np.full(3, 225.0) * 0.85
    yield _ellipse(centre, 0.095, min(opening, 0.095) + 0.008), person.hair * 0.6


def _brow(person: Person, side: int, valence: float, arousal: float) -> Shape:
    """An eyebrow, whose inner end sinks in anger and rises in sadness."""
    displeasure = max(-valence, 0)
    slope = -displeasure * (0.06 + 0.13 * arousal) * ACROSS
    y = -0.46 - 0.09 * arousal * (1 - displeasure) + slope + 0.03 * ACROSS**2
    x = side * (person.eyes_apart + 0.25 * ACROSS)
    return _band(x, y - person.brow_thickness / 2, y + person.brow_thickness / 2), person.hair


def _mouth(person: Person, valence: float, arousal: float) -> Iterator[Shape]:
    """The lips and the gap between them. Valence curves the mouth, and arousal opens it."""
    arch = 1 - ACROSS**2
    opening = max(arousal, 0)
    y = person.mouth_at + 0.17 * valence * (arch - 0.6)
    x = person.mouth_width * (1 + 0.18 * valence - 0.15 * opening) * ACROSS
    half_gap = 0.012 + 0.11 * opening * np.sqrt(arch)
    top, bottom = y - half_gap, y + half_gap
    yield _band(x, top - 0.04 * arch, bottom + 0.05 * arch), person.skin * (0.6, 0.52, 0.75)
    yield _band(x, top, bottom), person.skin * 0.2


def _ellipse(centre: complex, x_radius: float, y_radius: float) -> Array:
    return np.asarray(centre + x_radius * UNIT_CIRCLE.real + 1j * y_radius * UNIT_CIRCLE.imag)


def _band(x: Array, top: Array, bottom: Array) -> Array:
    """The outline of the region between two curves."""
    return np.concatenate([x + 1j * top, (x + 1j * bottom)[::-1]])


def write_portraits(folder: Path, people: int, seed: int) -> None:
    """Write a JPEG of each of `people` synthetic people into a subfolder for each emotion."""
    rng = stream(seed, 0, "portraits")
    for number in range(people):
        person = Person.draw(rng)
        for emotion in Emotion:
            image = portrait(person, act_out(emotion, rng), Sitting.draw(rng), rng)
            write_picture(free_path(folder / emotion, f"{number:03}", ".jpg"), image)
