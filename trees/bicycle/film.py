"""A ride as a picture that moves."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from trialtree.core.spaces import Array
from trialtree.trees.exhibit import webp

SIDE, FINE, MAX_FRAMES, LAST_FRAME_MS = 360, 2, 90, 1000
INK, TRAIL, GOAL, GROUND = "#1f2937", "#93c5fd", "#dc2626", "#d1d5db"


@dataclass(frozen=True, eq=False)
class Track:
    """With an entry for each step."""

    period: float
    route: Array
    x: Array
    y: Array
    heading: Array
    lean: Array
    steer: Array
    speed: Array


def film(track: Track) -> bytes:
    """A looping WebP, in real time."""
    stride = math.ceil(len(track.x) / MAX_FRAMES)
    frames = [_frame(track, step) for step in reversed(range(len(track.x) - 1, -1, -stride))]
    return webp(frames, [round(1000 * track.period * stride)] * (len(frames) - 1) + [LAST_FRAME_MS])


def _frame(track: Track, step: int) -> Image.Image:
    """Places are complex numbers, so that a turn is a product."""
    side = SIDE * FINE
    picture = Image.new("RGB", (2 * side, side), "white")
    pen = ImageDraw.Draw(picture)
    path, route = track.x + 1j * track.y, track.route @ (1, 1j)
    every = np.append(path, route)
    low, high = (complex(end(every.real), end(every.imag)) for end in (np.min, np.max))
    scale = side / (max((high - low).real, (high - low).imag) + 5)

    def line(points: list[complex], colour: str, width: int) -> None:
        pixels = [(point.real, side - point.imag) for point in points]
        pen.line(pixels, colour, width * FINE, joint="curve")

    def above(place: complex) -> complex:
        return (place - (low + high) / 2) * scale + side * (0.5 + 0.5j)

    for waypoint in map(above, route):
        pen.circle((waypoint.real, side - waypoint.imag), scale, outline=GOAL, width=2 * FINE)
    line([above(place) for place in path[: step + 1]], TRAIL, 2)
    facing = 1j * np.exp(1j * track.heading[step])
    front, turned = path[step] + 1.1 * facing, 0.35 * facing * np.exp(1j * track.steer[step])
    line([above(path[step] - 0.35 * facing), above(front)], INK, 3)
    line([above(front - turned), above(front + turned)], GOAL, 3)

    # A positive lean goes with a turn anticlockwise, so from behind it is to the left.
    foot, up = side * (1.5 + 0.12j), 0.4 * side * 1j * np.exp(1j * track.lean[step])
    line([foot - 0.35 * side, foot + 0.35 * side], GROUND, 2)
    line([foot, foot + 0.68 * up], INK, 7)
    line([foot, foot + 1.6 * up], INK, 2)
    bar = 0.3j * up * math.cos(track.steer[step])
    line([foot + 1.05 * up - bar, foot + 1.05 * up + bar], GOAL, 4)
    head = foot + 1.7 * up
    pen.circle((head.real, side - head.imag), 0.11 * abs(up), fill=INK)
    return picture.reduce(FINE)
