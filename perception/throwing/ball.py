"""Measuring a thrown ball's miss from frames alone."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.polynomial import polynomial
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import BlobFinder, NotSeenError
from trialtree.perception.colour import Colour
from trialtree.perception.throwing.ball_flight import MIN_SIGHTINGS, Track
from trialtree.perception.throwing.miss import miss_of
from trialtree.perception.throwing.side_view import SideView

GLANCE_SECONDS = 0.015
MAX_EXTRAPOLATION = 0.1
"""Seconds for which an unseen ball is taken to go straight on."""
RADIUS_RATIOS = (0.7, 1.5)
WINDOW_DIAMETERS = 4
MARGIN = 0.015
RELEASE_SECONDS = 0.04
"""Just before its release a held ball moves so like a free one that it fits the arc."""
THROW_DISTANCE = 0.3
"""Metres forward. A shorter flight may be a drop or a toss, with the throw still to come."""
MAX_GRAVITY_RATIO = 1.5
REBOUND_DISTANCE, REBOUND_SECONDS = 0.3, 1.0
LINGER_SECONDS, FORGET_SECONDS = 0.15, 0.4


class BallView(SideView):
    """How this rig's camera sees the ball. The first table mark lies below the arm's shoulder."""

    ball_colour: Colour
    ball_radius: PositiveFloat
    basket_width: PositiveFloat


class BallCalibration(Config):
    camera: BallView | None = None


def measure_miss(frames: Sequence[Frame], view: BallView, goal: Array) -> float:
    """The miss of `track_ball`, in metres."""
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
    cut = flight.times[0] - frames[0].time < RELEASE_SECONDS
    return miss_of(flight.path(frames[0].time if cut else flight.times[0]), goal), flight.pixels


def _find_throw(frames: Sequence[Frame], view: BallView, goal: Array) -> Track:
    """The first arc that is plainly a throw, or else the one that is most like a flight."""
    arcs: list[Track] = []
    touch: Track | None = None
    for track in _tracks(frames, view, goal):
        for arc in (parts := track.arcs()):
            if arc.times[0] > track.times[0]:
                arc = _after_release(arc)
            if len(arc) < MIN_SIGHTINGS or (touch and _rebounds(arc, touch)):
                continue
            forward = arc.places[-1, 0] - arc.places[0, 0]
            if forward > THROW_DISTANCE and arc.fall.is_gravity(MAX_GRAVITY_RATIO):
                return arc
            if arc.fall.is_significant:
                arcs.append(arc)
        # A ball that is carried or swung down to the table does not bounce.
        carried = len(parts[-1]) >= MIN_SIGHTINGS and not parts[-1].fall.is_significant
        touch = None if carried else track
    if not arcs:
        raise NotSeenError(f"the flying ball was not seen in {MIN_SIGHTINGS} frames or more")
    # By how far it fell below a straight line, so that a swing or a carried ball comes last.
    best = max(arcs, key=lambda arc: arc.fall.acceleration * np.ptp(arc.times) ** 2)
    best.fall.require_gravity("ball", MAX_GRAVITY_RATIO)
    return best


def _after_release(arc: Track) -> Track:
    """Without the first sightings, in which the ball may still have been held."""
    since = arc.times - arc.times[0]
    first, last = np.searchsorted(since, (RELEASE_SECONDS, 3 * RELEASE_SECONDS)).tolist()
    while first < min(last, len(arc) - MIN_SIGHTINGS) and not arc[first:].is_exactly_free:
        first += 1
    return arc[first:]


def _rebounds(arc: Track, touch: Track) -> bool:
    """Whether an arc, followed backwards, comes from where an earlier track ended."""
    times = arc.times - touch.times[-1]
    if times[0] > REBOUND_SECONDS:
        return False
    parabola = polynomial.polyfit(times, arc.places, deg=2)
    since_touch = polynomial.polyval(np.linspace(0, times[0], 20), parabola).T
    return bool(np.linalg.norm(since_touch - touch.places[-1], axis=1).min() < REBOUND_DISTANCE)


def _tracks(frames: Sequence[Frame], view: BallView, goal: Array) -> Iterator[Track]:
    """The sightings in the open, split wherever the ball may touch the table or the basket."""
    finder = _BallFinder(view, goal, frames[0], frames[-1])
    times: list[float] = []
    places: list[Array] = []
    pixels: list[Array] = []
    for frame in frames:
        unseen = frame.time - times[-1] if times else math.inf
        if unseen < GLANCE_SECONDS:
            continue
        if len(times) > 1 and unseen <= MAX_EXTRAPOLATION:
            # Judged by where it was heading, since a bounce can take it clear again between frames.
            velocity = (places[-1] - places[-2]) / (times[-1] - times[-2])
            if _may_touch(places[-1] + np.outer(np.linspace(0, unseen, 5), velocity), view, goal):
                yield Track(np.array(times), np.array(places), np.array(pixels))
                times, places, pixels = [], [], []
        if sighting := finder.find(frame, pixels[-1] if pixels else None):
            times.append(frame.time)
            places.append(sighting[0])
            pixels.append(sighting[1])
    if times:
        yield Track(np.array(times), np.array(places), np.array(pixels))


class _BallFinder(BlobFinder):
    """Finds the moving ball in the frames of one clip, which must be given in order."""

    def __init__(self, view: BallView, goal: Array, first: Frame, last: Frame) -> None:
        diameter = 2 * view.ball_radius * view.pixels_per_metre
        super().__init__(view.ball_colour, diameter, first, last)
        self._view, self._goal = view, goal
        self._visits = np.empty((0, 4))
        """For each place that had something like the ball: the first and last time, u and v."""

    def find(self, frame: Frame, near: Array | None) -> tuple[Array, Array] | None:
        """Its place in metres and its pixel, if it is clear of the table and the basket."""
        for blob in self.blobs(frame, near, reach=WINDOW_DIAMETERS * self._size):
            pixel = blob.outline.mean(axis=0)
            if _is_ball(blob.outline, self._size) and not self._lingers(frame.time, pixel):
                place = self._view.to_plane(blob.outline).mean(axis=0)
                if not _may_touch(place[None], self._view, self._goal):
                    return place, pixel
        return None

    def _lingers(self, time: float, pixel: Array) -> bool:
        """Whether it stays put, as a spare ball or a flickering patch of the ball's colour does."""
        self._visits = visits = self._visits[self._visits[:, 1] > time - FORGET_SECONDS]
        near = np.linalg.norm(visits[:, 2:] - pixel, axis=1) < self._size / 2
        if not near.any():
            self._visits = np.vstack([visits, (time, time, *pixel)])
        visits[near, 1] = time
        return bool((visits[near, 0] < time - LINGER_SECONDS).any())


def _may_touch(places: Array, view: BallView, goal: Array) -> bool:
    (x, z), clear = places.T, view.ball_radius + MARGIN
    at_basket = (z < goal[1] + clear) & (np.abs(x - goal[0]) < view.basket_width / 2 + clear)
    return bool((at_basket | (z < clear)).any())


def _is_ball(outline: Array, diameter: float) -> bool:
    ratio = 2 * math.sqrt(cv2.contourArea(outline.astype(np.float32)) / math.pi) / diameter
    return RADIUS_RATIOS[0] < ratio < RADIUS_RATIOS[1]
