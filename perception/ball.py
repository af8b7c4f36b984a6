"""Measuring a thrown ball's miss from frames alone."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import PositiveFloat
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import lsq_linear

from trialtree.core.config import Config
from trialtree.core.constants import GRAVITY
from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import BlobFinder, NotSeenError
from trialtree.perception.colour import Colour
from trialtree.perception.miss import miss_of
from trialtree.perception.side_view import SideView

GLANCE_SECONDS = 0.015
LONGEST_GAP = 0.1
LEAST_SIGHTINGS = 5
RADIUS_RATIOS = (0.7, 1.5)
WINDOW_DIAMETERS = 4
MARGIN = 0.015
TIMES = np.linspace(0, 2, 401)
MOST_DRAG = 0.5
"""Deceleration over speed squared, per metre. A table-tennis ball has about 0.13."""
DRAG_RIDGE = 0.003
"""Keeps the drag near zero when the ball was seen too briefly to tell it."""


class BallView(SideView):
    """How this rig's camera sees the ball. The first table mark lies below the arm's shoulder."""

    ball_colour: Colour
    ball_radius: PositiveFloat
    basket_width: PositiveFloat


class BallCalibration(Config):
    camera: BallView | None = None


def measure_miss(frames: Sequence[Frame], view: BallView, goal: Array) -> float:
    """How far beyond the goal the ball came down, or would have if the rim had not been there."""
    return track_ball(frames, view, goal)[0]


def track_ball(frames: Sequence[Frame], view: BallView, goal: Array) -> tuple[float, list[Array]]:
    """The miss, and the pixels at which the ball was seen."""
    times, places, pixels = _free_flight(frames, view, goal)
    if len(times) < LEAST_SIGHTINGS:
        raise NotSeenError(f"the flying ball was seen in only {len(times)} frames")
    return miss_of(_fit_path(times - frames[0].time, places), goal), pixels


def _free_flight(
    frames: Sequence[Frame], view: BallView, goal: Array
) -> tuple[Array, Array, list[Array]]:
    """When and where the ball was, from the release until it could have touched anything."""
    if not frames:
        raise NotSeenError("the camera gave no frames")
    diameter = 2 * view.ball_radius * view.pixels_per_metre
    finder = BlobFinder(view.ball_colour, diameter, frames[0], frames[-1])
    times: list[float] = []
    places: list[Array] = []
    pixels: list[Array] = []
    for frame in frames:
        unseen = frame.time - (times[-1] if times else frames[0].time)
        if times and unseen < GLANCE_SECONDS:
            continue
        if unseen > LONGEST_GAP:
            break
        if len(times) > 1:
            # Judged by where it was heading, since a bounce can take it clear again between frames.
            velocity = (places[-1] - places[-2]) / (times[-1] - times[-2])
            if _may_touch(places[-1] + np.outer(np.linspace(0, unseen, 5), velocity), view, goal):
                break
        blobs = finder.blobs(
            frame, pixels[-1] if pixels else None, reach=WINDOW_DIAMETERS * diameter
        )
        ball = next((blob.outline for blob in blobs if _is_ball(blob.outline, diameter)), None)
        if ball is not None:
            pixels.append(ball.mean(axis=0))
            times.append(frame.time)
            places.append(view.to_plane(ball).mean(axis=0))
    return np.array(times), np.array(places), pixels


def _may_touch(places: Array, view: BallView, goal: Array) -> bool:
    (x, z), clear = places.T, view.ball_radius + MARGIN
    at_basket = (z < goal[1] + clear) & (np.abs(x - goal[0]) < view.basket_width / 2 + clear)
    return bool((at_basket | (z < clear)).any())


def _is_ball(outline: Array, diameter: float) -> bool:
    ratio = 2 * math.sqrt(cv2.contourArea(outline.astype(np.float32)) / math.pi) / diameter
    return RADIUS_RATIOS[0] < ratio < RADIUS_RATIOS[1]


def _fit_path(times: Array, places: Array) -> Array:
    """The flight under gravity and square-law drag that passes nearest the sightings, at TIMES.

    Given the velocities, a path is linear in its start, its first velocity and the drag. So each
    round fits those with the velocities of the round before.
    """
    fall = np.outer(TIMES, (0, -GRAVITY))
    still = np.broadcast_to(np.eye(2), (len(TIMES), 2, 2))
    risen = places + np.outer(times**2, (0, GRAVITY / 2))
    speed, velocity = np.zeros((len(TIMES), 1)), fall
    for _ in range(6):
        lag = _integral(_integral(speed * velocity))
        terms = np.dstack([still, still * TIMES[:, None, None], -lag])
        seen = np.apply_along_axis(lambda term: np.interp(times, TIMES, term), 0, terms)
        design = np.vstack([seen.reshape(-1, 5), (0, 0, 0, 0, DRAG_RIDGE)])
        bounds = ([*[-np.inf] * 4, 0], [*[np.inf] * 4, MOST_DRAG])
        fit = lsq_linear(design, np.append(risen, 0), bounds, method="bvls").x
        kept = np.exp(-fit[4] * _integral(speed))
        velocity = kept * (fit[2:4] + _integral((0, -GRAVITY) / kept))
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    return np.asarray(fit[:2] + _integral(velocity))


def _integral(values: Array) -> Array:
    return np.asarray(cumulative_trapezoid(values, TIMES, axis=0, initial=0), dtype=float)
