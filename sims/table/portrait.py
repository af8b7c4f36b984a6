"""The partner's face, drawn with OpenCV's shapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np

from trialtree.core.files import free_path
from trialtree.core.frame import Image
from trialtree.core.images import write_picture
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array
from trialtree.perception.faces.emotions import Emotion

WIDTH, HEIGHT = 320, 240
SHIFT = 4
"""Binary places in OpenCV's coordinates."""
ACROSS = np.linspace(-1, 1, 13)
AROUND = np.exp(1j * np.linspace(0, 2 * np.pi, 32))


@dataclass(frozen=True, eq=False)
class Person:
    """Lengths are in half widths of the head."""

    skin: Array
    hair: Array
    length: float
    eyes_apart: float
    eye_size: float
    brow_thickness: float
    mouth_width: float
    mouth_at: float
    resting: Array
    """Nobody's resting face is quite neutral."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        skin = rng.uniform(130, 240) * np.array([0.68, 0.8, 1]) + rng.uniform(-8, 8, 3)
        low, high = (1.2, 0.39, 0.17, 0.06, 0.32, 0.62), (1.36, 0.46, 0.21, 0.1, 0.42, 0.72)
        sizes = rng.uniform(low, high).tolist()
        hair = rng.uniform(15, 70) * rng.uniform(0.7, 1.2, 3)
        return cls(skin, hair, *sizes, resting=rng.normal(0, 0.07, 2))  # type: ignore[misc]


@dataclass(frozen=True, eq=False)
class Sitting:
    """Where the head is in the picture, as complex numbers, and how it is lit."""

    middle: complex
    scale: complex
    wall: Image
    light: Array

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        middle = complex(rng.uniform(110, 210), rng.uniform(100, 135))
        scale = rng.uniform(44, 60) * np.exp(1j * np.radians(rng.uniform(-7, 7)))
        wall = rng.uniform(70, 200, 3) + rng.normal(0, 18, (3, 4, 3))
        sideways = 1 + rng.uniform(-0.2, 0.2) * np.linspace(-1, 1, WIDTH)[:, None]
        light = rng.uniform(0.7, 1.1) * rng.uniform(0.93, 1.07, 3) * sideways
        whole = cv2.resize(wall.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT))
        return cls(middle, complex(scale), cast(Image, whole), light.astype(np.float32))


def act_out(emotion: Emotion, rng: np.random.Generator) -> Array:
    """Valence and arousal as somebody might show them: weaker, and a little off."""
    return np.asarray(emotion.point * rng.uniform(0.8, 1.05) + rng.normal(0, 0.06, 2))


def portrait(
    person: Person, point: Array | None, sitting: Sitting, rng: np.random.Generator
) -> Image:
    """One frame of a video, which wobbles and has noise. With no point, nobody is there."""
    image, middle = sitting.wall.copy(), sitting.middle + complex(*rng.normal(0, 1.5, 2))
    for outline, colour in () if point is None else _shapes(person, *(point + person.resting)):
        pixels = (middle + sitting.scale * outline) * 2**SHIFT
        corners = np.column_stack([pixels.real, pixels.imag]).astype(np.int32)
        cv2.fillPoly(image, [corners], colour.tolist(), cv2.LINE_AA, SHIFT)
    lit = cv2.GaussianBlur(image, (0, 0), 1.1) * sitting.light
    lit += rng.integers(-5, 6, (HEIGHT, WIDTH, 1), np.int8)
    return np.asarray(lit.clip(0, 255), np.uint8)


def _shapes(person: Person, valence: float, arousal: float) -> Iterator[tuple[Array, Array]]:
    """Outlines and their colours, from back to front. Imaginary is down."""
    skin, white = person.skin, np.full(3, 225.0)

    def oval(middle: complex, wide: float, high: float) -> Array:
        return np.asarray(middle + wide * AROUND.real + 1j * high * AROUND.imag)

    def band(x: Array, top: Array, bottom: Array) -> Array:
        return np.concatenate([x + 1j * top, (x + 1j * bottom)[::-1]])

    yield oval(2.5j, 2, 1.2), person.hair * 1.6
    yield oval(-0.2j, 1.1, person.length), person.hair
    yield oval(0.08j, 1, person.length - 0.1), skin
    yield oval(0.14j, 0.1, 0.3), skin * 1.08
    yield oval(0.37j, 0.19, 0.055), skin * 0.6
    for side in (-1, 1):
        eye, size = side * person.eyes_apart - 0.2j, person.eye_size
        opening = max(0.085 + 0.06 * arousal, 0.015)
        yield oval(eye - 0.03j, 1.5 * size, 0.19), skin * 0.72
        yield oval(eye, size, opening), white * 0.85
        yield oval(eye, 0.095, min(opening, 0.095) + 0.008), person.hair * 0.6
        cross = max(-valence, 0)  # Its inner end sinks in anger, and rises in sadness.
        slope = -cross * (0.06 + 0.13 * arousal) * ACROSS
        brow = -0.46 - 0.09 * arousal * (1 - cross) + slope + 0.03 * ACROSS**2
        x = side * (person.eyes_apart + 0.25 * ACROSS)
        yield (
            band(x, brow - person.brow_thickness / 2, brow + person.brow_thickness / 2),
            person.hair,
        )
    bow, gape = 1 - ACROSS**2, max(arousal, 0)
    line = person.mouth_at + 0.17 * valence * (bow - 0.6)
    x = person.mouth_width * (1 + 0.18 * valence - 0.15 * gape) * ACROSS
    half = 0.012 + 0.11 * gape * np.sqrt(bow)
    yield band(x, line - half - 0.04 * bow, line + half + 0.05 * bow), skin * (0.6, 0.52, 0.75)
    yield band(x, line - half, line + half), skin * 0.2


def write_portraits(folder: Path, people: int, seed: int) -> None:
    rng = stream(seed, 0, "portraits")
    for number in range(people):
        person = Person.draw(rng)
        for emotion in Emotion:
            image = portrait(person, act_out(emotion, rng), Sitting.draw(rng), rng)
            write_picture(free_path(folder / emotion, f"{number:03}", ".jpg"), image)
