"""An animation of one ride, from above and from behind.

Points are complex numbers, x + iy, so that a rotation is a product.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from trialtree.core.spaces import Array
from trialtree.trees.exhibit import webp

SUPERSAMPLING = 2
"""Frames are drawn this many times too large and then shrunk, which smooths their lines."""
PANEL = 360 * SUPERSAMPLING
"""The side of each of the two square panels while they are drawn, in pixels."""
MAX_FRAMES = 90
LAST_FRAME_MS = 1000
MAP_MARGIN = 5  # m
DARK, LIGHT_BLUE, RED, GREY = "#1f2937", "#93c5fd", "#dc2626", "#d1d5db"


@dataclass(frozen=True, eq=False)
class Track:
    """One lane's recorded ride. Its readings have shape (steps,), and the units of `Readings`."""

    period: float
    """The duration of a step, in seconds."""
    route: Array
    """The waypoints, of shape (waypoints, 2), in metres."""
    x: Array
    y: Array
    heading: Array
    lean: Array
    steer: Array
    speed: Array


def animate_ride(track: Track) -> bytes:
    """A looping WebP that plays in real time, and pauses on the last step."""
    stride = math.ceil(len(track.x) / MAX_FRAMES)
    steps = reversed(range(len(track.x) - 1, -1, -stride))
    frames = [_frame(track, step) for step in steps]
    frame_ms = round(1000 * track.period * stride)
    return webp(frames, [frame_ms] * (len(frames) - 1) + [LAST_FRAME_MS])


def _frame(track: Track, step: int) -> Image.Image:
    image = Image.new("RGB", (2 * PANEL, PANEL), "white")
    pen = ImageDraw.Draw(image)
    _draw_from_above(pen, track, step)
    _draw_from_behind(pen, track.lean[step], track.steer[step])
    return image.reduce(SUPERSAMPLING)


def _draw_from_above(pen: ImageDraw.ImageDraw, track: Track, step: int) -> None:
    path = track.x + 1j * track.y
    route = track.route @ (1, 1j)
    points = np.append(path, route)
    low = complex(points.real.min(), points.imag.min())
    high = complex(points.real.max(), points.imag.max())
    pixels_per_metre = PANEL / (max((high - low).real, (high - low).imag) + MAP_MARGIN)

    def on_panel(*positions: complex) -> list[complex]:
        centre = PANEL * (0.5 + 0.5j)
        return [(point - (low + high) / 2) * pixels_per_metre + centre for point in positions]

    for waypoint in on_panel(*route):
        pen.circle(_pixel(waypoint), pixels_per_metre, outline=RED, width=2 * SUPERSAMPLING)
    _line(pen, on_panel(*path[: step + 1]), LIGHT_BLUE, width=2)
    forward = 1j * np.exp(1j * track.heading[step])
    front_hub = path[step] + 1.1 * forward
    front_radius = 0.35 * forward * np.exp(1j * track.steer[step])
    _line(pen, on_panel(path[step] - 0.35 * forward, front_hub), DARK, width=3)
    _line(pen, on_panel(front_hub - front_radius, front_hub + front_radius), RED, width=3)


def _draw_from_behind(pen: ImageDraw.ImageDraw, lean: float, steer: float) -> None:
    contact = PANEL * (1.5 + 0.12j)
    # One metre up the bicycle. A positive lean goes with a left turn, so it is to the left.
    up = 0.4 * PANEL * 1j * np.exp(1j * lean)
    _line(pen, [contact - 0.35 * PANEL, contact + 0.35 * PANEL], GREY, width=2)  # The ground.
    _line(pen, [contact, contact + 0.68 * up], DARK, width=7)  # The wheel.
    _line(pen, [contact, contact + 1.6 * up], DARK, width=2)  # The rider.
    stem = contact + 1.05 * up
    half_handlebar = 0.3j * up * math.cos(steer)
    _line(pen, [stem - half_handlebar, stem + half_handlebar], RED, width=4)
    pen.circle(_pixel(contact + 1.7 * up), 0.11 * abs(up), fill=DARK)  # The rider's head.


def _line(pen: ImageDraw.ImageDraw, points: Sequence[complex], colour: str, width: int) -> None:
    pen.line([_pixel(point) for point in points], colour, width * SUPERSAMPLING, joint="curve")


def _pixel(point: complex) -> tuple[float, float]:
    """Pillow's coordinates, whose y points down, of a point whose y points up."""
    return point.real, PANEL - point.imag
