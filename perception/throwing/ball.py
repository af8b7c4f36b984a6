"""Measuring a thrown ball's miss from frames alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import cv2
import numpy as np
from numpy.polynomial import polynomial
from pydantic import PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import BlobFinder, NotSeenError
from trialtree.perception.colour import Colour
from trialtree.perception.throwing.ball_flight import MIN_DETECTIONS, BallTrack
from trialtree.perception.throwing.clicked import Clicked
from trialtree.perception.throwing.clicked_ball import BALL
from trialtree.perception.throwing.miss import miss_of
from trialtree.perception.throwing.side_view import SideView

SAMPLE_PERIOD = 0.015
"""The min time between two detections, in seconds. Frames in between are skipped."""
MAX_EXTRAPOLATION = 0.1
"""Seconds for which an unseen ball is taken to go straight on."""
RADIUS_RATIOS = (0.7, 1.5)
"""The min and max of a blob's radius over the ball's."""
WINDOW_DIAMETERS = 4
"""The search window's radius around the last detection, in ball diameters."""
CONTACT_MARGIN = 0.015
"""Metres. Closer than this to the table or the basket, the ball may have touched it."""
RELEASE_SECONDS = 0.04
"""Just before its release a held ball moves so like a free one that it fits the arc."""
THROW_DISTANCE = 0.3
"""Metres forward. A shorter flight may be a drop or a toss, with the throw still to come."""
MAX_GRAVITY_RATIO = 1.5
"""The factor by which the measured acceleration may differ from gravity."""
REBOUND_DISTANCE = 0.3
"""Metres. An arc that leads back this near to an earlier contact is a bounce."""
REBOUND_SECONDS = 1.0
"""An arc that begins later than this after the contact is no bounce."""
STATIC_SECONDS = 0.15
"""A blob that stays in one place for this long is not the flying ball."""
FORGET_SECONDS = 0.4
"""A place is forgotten once it has had no blob for this long."""


class BallView(SideView):
    """The calibration of the side camera, the ball's colour, and sizes in metres.

    The first table mark lies below the arm's shoulder.
    """

    ball_colour: Colour | None = None
    clicked: Clicked | None = None
    """Shows a ball of any colour. It is far slower than a colour, and comes first."""
    ball_radius: PositiveFloat
    basket_width: PositiveFloat

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if not (self.clicked or self.ball_colour):
            raise ValueError("needs ball_colour, or else clicked")
        return self


class BallCalibration(Config):
    """The ball throw's `[calibration]` table."""

    camera: BallView | None = None
    """Left out on a rig without a camera."""


def measure_miss(frames: Sequence[Frame], view: BallView, goal: Array) -> float:
    """Return the miss in metres. The arguments and errors are those of `track_ball`."""
    return track_ball(frames, view, goal)[0]


def track_ball(frames: Sequence[Frame], view: BallView, goal: Array) -> tuple[float, Array]:
    """Find the first throw in a clip, wherever it begins, and measure it.

    Args:
        frames: The clip, oldest first.
        view: The camera's calibration.
        goal: The x and z of the middle of the rim, in metres.

    Returns:
        How many metres beyond the goal the ball came down, or would have if the rim had not been
        there, and rows of the (u, v) at which it was seen in flight.

    Raises:
        NotSeenError: No free flight was seen, or the clip's times disagree with gravity.
        InputError: The frames do not fit the calibration's picture size.
    """
    if not frames:
        raise NotSeenError("the camera gave no frames")
    flight = _find_throw(frames, view.fitted_to(frames[0].image()), goal)
    # A clip that is cut at the release shows where the path begins.
    cut_at_release = flight.times[0] - frames[0].time < RELEASE_SECONDS
    start = frames[0].time if cut_at_release else flight.times[0]
    return miss_of(flight.path(start), goal), flight.pixels


def _find_throw(frames: Sequence[Frame], view: BallView, goal: Array) -> BallTrack:
    """Return the first arc that is plainly a throw, or else the one most like a flight."""
    arcs: list[BallTrack] = []
    contact: BallTrack | None = None  # The last track that may have ended in a bounce.
    for track in _tracks(frames, view, goal):
        parts = track.arcs()
        for arc in parts:
            if arc.times[0] > track.times[0]:
                arc = _after_release(arc)
            if len(arc) < MIN_DETECTIONS or (contact and _rebounds(arc, contact)):
                continue
            far = arc.positions[-1, 0] - arc.positions[0, 0] > THROW_DISTANCE
            free = arc.fall.is_gravity(MAX_GRAVITY_RATIO)
            if far and free:
                return arc
            # One that is neither is a swing, and no sign that the clip's times are wrong.
            if arc.fall.is_significant and (far or free):
                arcs.append(arc)
        # A ball that is carried or swung down to the table does not bounce.
        carried = len(parts[-1]) >= MIN_DETECTIONS and not parts[-1].fall.is_significant
        contact = None if carried else track
    if not arcs:
        raise NotSeenError(f"the flying ball was not seen in {MIN_DETECTIONS} frames or more")
    # By how far it fell below a straight line, so that a swing or a carried ball comes last.
    best = max(arcs, key=lambda arc: arc.fall.acceleration * np.ptp(arc.times) ** 2)
    best.fall.require_gravity("ball", MAX_GRAVITY_RATIO)
    return best


def _after_release(arc: BallTrack) -> BallTrack:
    """Drop an arc's first detections, in which the ball may still have been held."""
    since = arc.times - arc.times[0]
    first, last = np.searchsorted(since, (RELEASE_SECONDS, 3 * RELEASE_SECONDS)).tolist()
    while first < min(last, len(arc) - MIN_DETECTIONS) and not arc[first:].is_exactly_free:
        first += 1
    return arc[first:]


def _rebounds(arc: BallTrack, contact: BallTrack) -> bool:
    """Whether an arc, followed backwards, comes from where an earlier track ended."""
    times = arc.times - contact.times[-1]
    if times[0] > REBOUND_SECONDS:
        return False
    parabola = polynomial.polyfit(times, arc.positions, deg=2)
    backwards = polynomial.polyval(np.linspace(0, times[0], 20), parabola).T
    return bool(np.linalg.norm(backwards - contact.positions[-1], axis=1).min() < REBOUND_DISTANCE)


def _tracks(frames: Sequence[Frame], view: BallView, goal: Array) -> Iterator[BallTrack]:
    """Yield the ball's tracks, split wherever it may touch the table or the basket."""
    find = _finder(frames, view, goal)
    times: list[float] = []
    positions: list[Array] = []
    pixels: list[Array] = []
    for frame in frames:
        unseen = frame.time - times[-1] if times else math.inf
        if unseen < SAMPLE_PERIOD:
            continue
        if len(times) > 1 and unseen <= MAX_EXTRAPOLATION:
            # Judged by where it was heading, since a bounce can take it clear again between frames.
            velocity = (positions[-1] - positions[-2]) / (times[-1] - times[-2])
            if _may_touch(
                positions[-1] + np.outer(np.linspace(0, unseen, 5), velocity), view, goal
            ):
                yield BallTrack(np.array(times), np.array(positions), np.array(pixels))
                times, positions, pixels = [], [], []
        if detection := find(frame, pixels[-1] if pixels else None):
            position, pixel = detection
            times.append(frame.time)
            positions.append(position)
            pixels.append(pixel)
    if times:
        yield BallTrack(np.array(times), np.array(positions), np.array(pixels))


def _finder(
    frames: Sequence[Frame], view: BallView, goal: Array
) -> Callable[[Frame, Array | None], tuple[Array, Array] | None]:
    """Return `_BallFinder.find`, or its like for a ball that was clicked."""
    if not view.clicked:
        return _BallFinder(view, goal, frames[0], frames[-1]).find
    outlines = view.clicked.track(frames, BALL)
    found = {one.time: (view.to_plane(one.centre[None])[0], one.centre) for one in outlines}
    clear = {time: at for time, at in found.items() if not _may_touch(at[0][None], view, goal)}
    return lambda frame, near: clear.get(frame.time)


class _BallFinder(BlobFinder):
    """Finds the moving ball in the frames of one clip, which must be given in order."""

    def __init__(self, view: BallView, goal: Array, first: Frame, last: Frame) -> None:
        assert view.ball_colour
        diameter = 2 * view.ball_radius * view.pixels_per_metre
        super().__init__(view.ball_colour, diameter, first, last)
        self._view = view
        self._goal = goal
        self._visits = np.empty((0, 4))
        """For each position that had something like the ball: the first and last time, u and v."""

    def find(self, frame: Frame, near: Array | None) -> tuple[Array, Array] | None:
        """Return the ball's (x, z) and (u, v), if it is seen clear of the table and the basket."""
        for blob in self.blobs(frame, near, radius=WINDOW_DIAMETERS * self._size):
            pixel = blob.contour.mean(axis=0)
            if _is_ball(blob.contour, self._size) and not self._is_static(frame.time, pixel):
                position = self._view.to_plane(blob.contour).mean(axis=0)
                if not _may_touch(position[None], self._view, self._goal):
                    return position, pixel
        return None

    def _is_static(self, time: float, pixel: Array) -> bool:
        """Record a blob, and return whether it stays put, as a spare ball or a flicker does."""
        self._visits = visits = self._visits[self._visits[:, 1] > time - FORGET_SECONDS]
        near = np.linalg.norm(visits[:, 2:] - pixel, axis=1) < self._size / 2
        if not near.any():
            self._visits = np.vstack([visits, (time, time, *pixel)])
        visits[near, 1] = time
        return bool((visits[near, 0] < time - STATIC_SECONDS).any())


def _may_touch(positions: Array, view: BallView, goal: Array) -> bool:
    """Return whether the ball may touch the table or the basket at any of these (x, z)."""
    x, z = positions.T
    clear = view.ball_radius + CONTACT_MARGIN
    at_basket = (z < goal[1] + clear) & (np.abs(x - goal[0]) < view.basket_width / 2 + clear)
    return bool((at_basket | (z < clear)).any())


def _is_ball(contour: Array, diameter: float) -> bool:
    ratio = 2 * math.sqrt(cv2.contourArea(contour.astype(np.float32)) / math.pi) / diameter
    return RADIUS_RATIOS[0] < ratio < RADIUS_RATIOS[1]
