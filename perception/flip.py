"""Measuring a bottle flip from frames alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import polynomial

from trialtree.core.constants import GRAVITY
from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.bottle_finder import BottleFinder, BottleView, Sighting
from trialtree.perception.throwing.bottle_rest import TABLE_TOLERANCE, find_rest
from trialtree.perception.throwing.free_fall import Fall

UPRIGHT_LANDING_DEG = 90
NEAR_TABLE = 0.012
"""Closer than this, the bottle may have touched already."""
LONGEST_GAP = 0.7
LARGEST_UNSEEN_TURN = math.radians(380)
"""Out of sight for longer than either, the bottle's turns can no longer be counted."""
SURE_TURN = math.radians(60)
"""Up to this the outline alone says how far it turned. Beyond it the cap must be seen too."""
SPIN_KEPT = 0.7
"""Out of sight, the water leaves between some 35% and all of the spin. This lies between."""
LONGEST_REACH = 0.042
"""The last sighting must be at most this many seconds before the touchdown."""
GLANCE_SECONDS = 0.025
"""High in the air only the turns are counted, and a frame this often is enough."""
FIT_SECONDS = 0.12
FIT_SIGHTINGS = 5
STRAY_TILT = math.radians(1.5)
CAP_DOWN_MARGIN = math.radians(2)
SETTLING_SECONDS = 0.4
MAX_GRAVITY_RATIO = 1.2
CENTRE_OF_MASS_RIDGE = 0.04
"""A sighting's noise over the centre of mass's usual distance from the body's middle."""
MIN_FALL = 0.15
"""Metres. Over less, the water's shifting hides the fall's acceleration."""


@dataclass(frozen=True)
class Flip:
    touchdown: float
    """Seconds, on the frames' clock."""
    landing_angle: float
    """Degrees to the table: 90 is cap up after one flip, −90 cap down, 450 up after two."""
    spin: float
    """Degrees a second at touchdown."""
    horizontal_speed: float
    """Metres a second at touchdown, forward."""
    upright: bool
    """Whether it came to rest on its base."""
    pixels: Array = field(compare=False, repr=False)
    """Where its middle was seen, while it flew."""

    @property
    def success(self) -> bool:
        return self.upright and abs(self.landing_angle - UPRIGHT_LANDING_DEG) < 180


def measure_flip(frames: Sequence[Frame], view: BottleView) -> Flip:
    """Measure a clip that runs from the release, or before it, until the bottle is at rest.

    Raises:
        NotSeenError: The clip does not show a whole throw, or its times disagree with gravity.
        InputError: The frames do not fit the calibration's picture size.
    """
    if len(frames) < FIT_SIGHTINGS:
        raise NotSeenError(f"the camera gave only {len(frames)} frames")
    view = view.fitted_to(frames[0].image())
    finder = BottleFinder(view, frames[0], frames[-1])
    rest, track = find_rest(frames, finder, view), _Track()
    try:
        _track_to_table(track, frames, finder, view, rest.table_height)
    finally:
        track.check_times()  # Wrong times may be why the bottle was lost.
    times, poses = track.poses()
    path = _fit_path(times - times[-1], poses)
    ahead = _time_to_table(path, view, rest.table_height)
    _, _, tilt = (1, ahead, ahead**2) @ path
    speed, _, spin = (0, 1, 2 * ahead) @ path
    touchdown = float(times[-1] + ahead)
    if frames[-1].time < touchdown + SETTLING_SECONDS:
        raise NotSeenError("the film ends before the bottle can be at rest")
    if rest.doubt:
        raise NotSeenError(rest.doubt)
    return Flip(
        touchdown=touchdown,
        landing_angle=math.degrees(tilt - math.tau) + UPRIGHT_LANDING_DEG,
        spin=math.degrees(spin),
        horizontal_speed=float(speed),
        upright=rest.upright,
        pixels=track.pixels,
    )


class _Track:
    """Sightings in a row, with the axis followed through its half turns."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._rows: list[Array] = []
        self._cap_votes = 0.0

    def add(self, sighting: Sighting) -> None:
        last = self._rows[-1][2] if self.times else sighting.axis
        turn = self.predict(sighting.time)[2] - last if self.times else 0.0
        if abs(turn) < SURE_TURN:
            half_turns = round((last + turn - sighting.axis) / math.pi)
        elif agreement := sighting.cap_side * self._cap_votes:
            odd = int(agreement < 0)
            halves = (last + SPIN_KEPT * turn - sighting.axis) / math.pi
            half_turns = odd + 2 * round((halves - odd) / 2)
        else:
            return
        self._cap_votes += np.sign(sighting.cap_side) * (-1) ** half_turns
        axis = sighting.axis + half_turns * math.pi
        self.times.append(sighting.time)
        self._rows.append(np.array([sighting.x, sighting.z, axis, *sighting.pixel]))

    @property
    def pixels(self) -> Array:
        return np.array(self._rows)[:, 3:]

    def predict(self, time: float) -> Array:
        """x, z, the axis and the pixel, carried on in a straight line."""
        back = -min(3, len(self.times))
        span = self.times[-1] - self.times[back]
        share = (time - self.times[-1]) / span if span > 0 else 0.0
        return self._rows[-1] + share * (self._rows[-1] - self._rows[back])

    def is_high(self, view: BottleView) -> bool:
        """Whether the frames that the landing is fitted to are surely still to come."""
        if len(self.times) < FIT_SIGHTINGS:
            return False
        ahead = FIT_SECONDS + 2 * GLANCE_SECONDS
        z = self.predict(self.times[-1] + ahead)[1] - GRAVITY / 2 * ahead**2
        return bool(z > view.body_length)

    def is_lost(self, time: float) -> bool:
        unseen_turn = abs(self.predict(time)[2] - self._rows[-1][2])
        return time - self.times[-1] > LONGEST_GAP or unseen_turn > LARGEST_UNSEEN_TURN

    def clearance(self, time: float, view: BottleView) -> float:
        _, z, axis = self.predict(time)[:3]
        return float(view.clearance(z, axis + math.pi * (self._cap_votes < 0)))

    def check_times(self) -> None:
        """Raise NotSeenError if the last descent is not at the acceleration of gravity."""
        if not self.times:
            return
        times, (_, z, axis, *_) = np.array(self.times), np.transpose(self._rows)
        # From just below the top, since the bottle may have been held there.
        first = np.flatnonzero(z > z.max() - NEAR_TABLE)[-1]
        if z[first] - z[-1] < MIN_FALL or len(z) - first < FIT_SIGHTINGS:
            return
        since = times[first:] - times[first]
        # The centre of mass, which is what falls freely, lies somewhere along the axis.
        terms = [-(since**2) / 2, since, np.ones_like(since), np.cos(axis[first:])]
        design = np.vstack([np.transpose(terms), (0, 0, 0, CENTRE_OF_MASS_RIDGE)])
        fall, _ = Fall.fit(design, np.append(z[first:], 0))
        fall.require_gravity("bottle", MAX_GRAVITY_RATIO)

    def poses(self) -> tuple[Array, Array]:
        """The times, and a row of x, z and tilt for each. Turns count from the first."""
        if len(self.times) < FIT_SIGHTINGS:
            raise NotSeenError("the bottle was in too few frames before it landed")
        if not self._cap_votes:
            raise NotSeenError("the bottle's cap was not seen")
        poses = np.array(self._rows)[:, :3]
        poses[:, 2] += math.pi * (self._cap_votes < 0)
        poses[:, 2] -= math.tau * round(poses[0, 2] / math.tau)
        # The release came up to a frame earlier, and past cap-down it counts as a turn less.
        first, second = poses[:2, 2]
        if max(abs(first), abs(2 * first - second)) > math.pi - CAP_DOWN_MARGIN:
            raise NotSeenError("the bottle was let go cap-down, so its turns cannot be counted")
        return np.array(self.times), poses


def _track_to_table(
    track: _Track, frames: Sequence[Frame], finder: BottleFinder, view: BottleView, table: float
) -> None:
    """Add the sightings up to the last one that was surely above the height `table`."""
    for frame in frames:
        if not track.times:
            sighting = finder.find(frame)
            # A clip may open with the bottle still on the table.
            if sighting and sighting.z > table + view.body_length / 2 + TABLE_TOLERANCE:
                track.add(sighting)
            continue
        if frame.time - track.times[-1] < GLANCE_SECONDS and track.is_high(view):
            continue
        if track.is_lost(frame.time):
            raise NotSeenError("the bottle went out of sight before it landed")
        pixel = track.predict(frame.time)[3:]
        if track.clearance(frame.time, view) < table + NEAR_TABLE:
            if not finder.in_view(pixel):
                raise NotSeenError("the bottle landed outside the picture")
            return
        if sighting := finder.find(frame, near=pixel):
            track.add(sighting)
    raise NotSeenError("the bottle did not land" if track.times else "no bottle was seen")


def _fit_path(times: Array, poses: Array) -> Array:
    """Parabolas through the last sightings, since the water may still be slowing the spin."""
    recent = times > min(-FIT_SECONDS, times[-FIT_SIGHTINGS]) - 1e-6
    times, poses = times[recent], poses[recent]
    while True:
        path = polynomial.polyfit(times, poses, deg=2)
        misses = np.abs(polynomial.polyval(times, path[:, 2]) - poses[:, 2])
        if misses.max() < STRAY_TILT or len(times) <= FIT_SIGHTINGS + 2:
            return np.asarray(path, dtype=float)
        # The outline ran into something of its own colour in that frame.
        times, poses = np.delete(times, misses.argmax()), np.delete(poses, misses.argmax(), axis=0)


def _time_to_table(path: Array, view: BottleView, table: float) -> float:
    ahead = np.linspace(-0.01, LONGEST_REACH, 1000)
    _, z, tilt = polynomial.polyval(ahead, path)
    touching = view.clearance(z, tilt) <= table
    if not touching.any():
        raise NotSeenError("the bottle was out of sight as it landed")
    return float(ahead[touching.argmax()])
