"""Measuring the flight of any ball from its outlines, without a calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.throwing.ball_flight import MIN_DETECTIONS, PATH_TIMES, BallTrack
from trialtree.perception.throwing.free_fall import FreeFallFit
from trialtree.perception.throwing.miss import miss_of
from trialtree.perception.throwing.scale import Scale
from trialtree.perception.tracking import Kind

BALL = Kind(
    "ball",
    # Motion blur stretches it.
    fits=lambda shape: shape.length / shape.width < 1.8 and shape.solidity > 0.9,
    window_lengths=6,
    lengths=(0.025, 0.065, 0.3),
)
NOMINAL_DIAMETER = 0.045
"""Metres. Arcs are told apart at this scale, where their tolerance is a fifth of the ball."""


@dataclass(frozen=True, eq=False)
class BallThrow:
    """A ball's flight, from where it is first seen to fly freely. Lengths are in metres."""

    speed: float
    """Metres a second, at first."""
    angle: float
    """Degrees above the horizontal, at first."""
    rise: float
    """The apex's height above the first position."""
    distance: float
    """How far forward it was seen to fly."""
    miss: float | None
    """How far beyond the goal it came down, if there is a goal."""
    scale: Scale
    pixels: Array
    """The (u, v) at which it was seen in flight, (n, 2)."""


def measure_throw(
    outlines: Sequence[Silhouette],
    diameter: float | None = None,
    goal: tuple[float, float] | None = None,
) -> BallThrow:
    """Measure the first long flight in a clip, taking the picture's up to be up.

    Args:
        outlines: The ball in pixels, as a `Tracker` gives it.
        diameter: The ball's, in metres, if it is known.
        goal: The pixel (u, v) in the middle of the rim.

    Raises:
        NotSeenError: No free flight was seen.
    """
    times, pixels = np.array([o.time for o in outlines]), np.array([o.centre for o in outlines])
    size_px = float(np.median([one.width for one in outlines]))
    track = BallTrack(times, pixels * (1, -1) * NOMINAL_DIAMETER / size_px, pixels)
    arcs = [arc for arc in track.arcs() if len(arc) >= MIN_DETECTIONS and arc.fall.is_significant]
    if not arcs:
        raise NotSeenError(f"the flying ball was not seen in {MIN_DETECTIONS} frames or more")
    sags = [arc.fall.acceleration * np.ptp(arc.times) ** 2 for arc in arcs]
    arc = next(arc for arc, sag in zip(arcs, sags, strict=True) if sag > max(sags) / 2)
    fall = FreeFallFit(
        *np.divide([arc.fall.acceleration, arc.fall.standard_error], NOMINAL_DIAMETER)
    )
    scale = Scale.of(fall, BALL, diameter)

    forward = math.copysign(1, arc.pixels[-1, 0] - arc.pixels[0, 0])
    to_metres = np.array([forward, -1]) * scale.length / size_px
    flight = BallTrack(arc.times / scale.slowdown, arc.pixels * to_metres, arc.pixels)
    path = flight.path(flight.times[0])
    across, up = (path[1] - path[0]) / PATH_TIMES[1]
    return BallThrow(
        speed=math.hypot(across, up),
        angle=math.degrees(math.atan2(up, across)),
        rise=float(path[:, 1].max() - path[0, 1]),
        distance=float(np.ptp(flight.positions[:, 0])),
        miss=None if goal is None else miss_of(path, np.multiply(goal, to_metres)),
        scale=scale,
        pixels=arc.pixels,
    )
