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
from trialtree.perception.bottle_finder import BottleDetection, BottleFinder, BottleView
from trialtree.perception.silhouette import Silhouette, half_turns_to
from trialtree.perception.throwing.bottle_rest import TABLE_TOLERANCE, find_rest
from trialtree.perception.throwing.clicked_flip import BOTTLE, Landing, measure_landing
from trialtree.perception.throwing.free_fall import FreeFallFit

UPRIGHT_LANDING_DEG = 90
"""The landing angle of a bottle that is cap up after one flip."""
NEAR_TABLE = 0.012
"""Metres. Closer to the table than this, the bottle may have touched already."""
MAX_GAP = 0.7
"""Seconds. Out of sight for longer, the bottle's turns can no longer be counted."""
MAX_UNSEEN_TURN = math.radians(380)
"""Nor can they if it may have turned further than this while out of sight."""
UNAMBIGUOUS_TURN = math.radians(60)
"""Up to this the contour alone says how far it turned. Beyond it the cap must be seen too."""
SPIN_RETAINED = 0.7
"""The fraction of its spin that the bottle is taken to keep while out of sight.

The water leaves it between about 35% and all.
"""
MAX_EXTRAPOLATION = 0.042
"""The last detection must be at most this many seconds before the touchdown."""
SAMPLE_PERIOD = 0.025
"""Seconds between the frames that are searched high in the air, where only turns are counted."""
FIT_SECONDS = 0.12
"""The landing is fitted to the detections in these last seconds of the flight."""
FIT_DETECTIONS = 5
"""The fewest detections that it is fitted to."""
OUTLIER_TILT = math.radians(1.5)
"""A detection whose tilt is further than this from the fit is left out."""
CAP_DOWN_MARGIN = math.radians(2)
"""A release this near to cap-down makes the number of turns ambiguous."""
SETTLING_SECONDS = 0.4
"""The clip must run for this long after the touchdown."""
MAX_GRAVITY_RATIO = 1.2
"""The factor by which the measured acceleration may differ from gravity."""
CENTRE_OF_MASS_RIDGE = 0.04
"""Ridge weight: a detection's noise over the centre of mass's usual offset from the middle."""
MIN_FALL = 0.15
"""Metres. Over less, the water's shifting hides the fall's acceleration."""


@dataclass(frozen=True)
class Flip:
    """The measurements of one bottle flip."""

    touchdown: float
    """When the bottle first touched the table, in seconds on the frames' clock."""
    landing_angle: float
    """Degrees to the table: 90 is cap up after one flip, −90 cap down, 450 up after two."""
    spin: float
    """Degrees a second at touchdown."""
    horizontal_speed: float
    """Metres a second at touchdown, forward."""
    upright: bool
    """Whether it came to rest on its base."""
    pixels: Array = field(compare=False, repr=False)
    """The (u, v) at which the body's middle was detected in flight, (n, 2)."""

    @classmethod
    def of(cls, landing: Landing, outlines: Sequence[Silhouette]) -> "Flip":
        """The flip of a bottle that was followed from a click, with its outlines in pixels."""
        return cls(
            touchdown=landing.touchdown,
            landing_angle=landing.tilt - 360 + UPRIGHT_LANDING_DEG,
            spin=landing.spin,
            horizontal_speed=landing.horizontal_speed,
            upright=landing.ending == "stands",
            pixels=np.array([one.centre for one in outlines if one.time < landing.touchdown]),
        )

    @property
    def success(self) -> bool:
        """Whether the bottle stands after exactly one flip."""
        return self.upright and abs(self.landing_angle - UPRIGHT_LANDING_DEG) < 180


def measure_flip(frames: Sequence[Frame], view: BottleView) -> Flip:
    """Measure a bottle flip from its video.

    Args:
        frames: A clip from the release, or before it, until the bottle is at rest.
        view: The calibration of the camera and the bottle.

    Raises:
        NotSeenError: The clip does not show a whole throw, or its times disagree with gravity.
        InputError: The frames do not fit the calibration's picture size.
    """
    if len(frames) < FIT_DETECTIONS:
        raise NotSeenError(f"the camera gave only {len(frames)} frames")
    view = view.fitted_to(frames[0].image())
    if view.clicked:
        outlines = view.clicked.track(frames, BOTTLE)
        return Flip.of(measure_landing(frames, outlines, view), outlines)
    finder = BottleFinder(view, frames[0], frames[-1])
    rest = find_rest(frames, finder, view)
    track = _BottleTrack()
    try:
        _track_to_table(track, frames, finder, view, rest.table_height)
    finally:
        track.check_times()  # Wrong times may be why the bottle was lost.
    times, poses = track.poses()
    path = _fit_path(times - times[-1], poses)
    ahead = _time_to_table(path, view, rest.table_height)
    # The parabolas' values at the touchdown, and their derivatives.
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


class _BottleTrack:
    """The bottle's detections in order, with its axis unwrapped through the half turns."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._rows: list[Array] = []
        """For each detection: x, z, the unwrapped axis, u and v."""
        self._cap_votes = 0.0
        """Above zero if most detections put the cap where the unwrapped axis points."""

    def add(self, detection: BottleDetection) -> None:
        """Append a detection, unless the number of half turns since the last one is ambiguous."""
        last = self._rows[-1][2] if self.times else detection.axis
        turn = self.predict(detection.time)[2] - last if self.times else 0.0
        if abs(turn) < UNAMBIGUOUS_TURN:
            half_turns = half_turns_to(last + turn, detection.axis)
        elif detection.cap_side and self._cap_votes:
            # The cap says whether the number of half turns is odd, and the spin which such number.
            odd = 1 if detection.cap_side * self._cap_votes < 0 else 0
            halves = (last + SPIN_RETAINED * turn - detection.axis) / math.pi
            half_turns = odd + 2 * round((halves - odd) / 2)
        else:
            return
        self._cap_votes += np.sign(detection.cap_side) * (-1) ** half_turns
        axis = detection.axis + half_turns * math.pi
        self.times.append(detection.time)
        self._rows.append(np.array([detection.x, detection.z, axis, *detection.pixel]))

    @property
    def pixels(self) -> Array:
        """Each detection's (u, v)."""
        return np.array(self._rows)[:, 3:]

    @property
    def _axis_to_tilt(self) -> float:
        """What to add to the unwrapped axis, in radians, so that it points at the cap."""
        return math.pi if self._cap_votes < 0 else 0.0

    def predict(self, time: float) -> Array:
        """Extrapolate x, z, the axis, u and v at constant velocity."""
        back = -min(3, len(self.times))
        span = self.times[-1] - self.times[back]
        fraction = (time - self.times[-1]) / span if span > 0 else 0.0
        return self._rows[-1] + fraction * (self._rows[-1] - self._rows[back])

    def is_high(self, view: BottleView) -> bool:
        """Return whether the frames that the landing is fitted to are surely still to come."""
        if len(self.times) < FIT_DETECTIONS:
            return False
        ahead = FIT_SECONDS + 2 * SAMPLE_PERIOD
        z = self.predict(self.times[-1] + ahead)[1] - GRAVITY / 2 * ahead**2
        return bool(z > view.body_length)

    def is_lost(self, time: float) -> bool:
        """Return whether the bottle has been out of sight for too long to count its turns."""
        unseen_turn = abs(self.predict(time)[2] - self._rows[-1][2])
        return time - self.times[-1] > MAX_GAP or unseen_turn > MAX_UNSEEN_TURN

    def clearance(self, time: float, view: BottleView) -> float:
        """Predict the height of the bottle's lowest point."""
        _, z, axis = self.predict(time)[:3]
        return float(view.clearance(z, axis + self._axis_to_tilt))

    def check_times(self) -> None:
        """Raise NotSeenError if the last descent is not at the acceleration of gravity."""
        if not self.times:
            return
        times = np.array(self.times)
        _, z, axis, *_ = np.transpose(self._rows)
        # From just below the top, since the bottle may have been held there.
        first = np.flatnonzero(z > z.max() - NEAR_TABLE)[-1]
        if z[first] - z[-1] < MIN_FALL or len(z) - first < FIT_DETECTIONS:
            return
        fall = FreeFallFit.of_tumbling(times[first:], z[first:], axis[first:], CENTRE_OF_MASS_RIDGE)
        fall.require_gravity("bottle", MAX_GRAVITY_RATIO)

    def poses(self) -> tuple[Array, Array]:
        """Return the times and the poses (x, z, tilt). Turns count from the first detection."""
        if len(self.times) < FIT_DETECTIONS:
            raise NotSeenError("the bottle was in too few frames before it landed")
        if not self._cap_votes:
            raise NotSeenError("the bottle's cap was not seen")
        poses = np.array(self._rows)[:, :3]
        poses[:, 2] += self._axis_to_tilt
        poses[:, 2] -= math.tau * round(poses[0, 2] / math.tau)
        # The release came up to a frame earlier, and past cap-down it counts as a turn less.
        first, second = poses[:2, 2]
        if max(abs(first), abs(2 * first - second)) > math.pi - CAP_DOWN_MARGIN:
            raise NotSeenError("the bottle was let go cap-down, so its turns cannot be counted")
        return np.array(self.times), poses


def _track_to_table(
    track: _BottleTrack,
    frames: Sequence[Frame],
    finder: BottleFinder,
    view: BottleView,
    table: float,
) -> None:
    """Add the detections up to the last one that was surely above the height `table`."""
    for frame in frames:
        if not track.times:
            detection = finder.find(frame)
            # A clip may open with the bottle still on the table.
            if detection and detection.z > table + view.body_length / 2 + TABLE_TOLERANCE:
                track.add(detection)
            continue
        if frame.time - track.times[-1] < SAMPLE_PERIOD and track.is_high(view):
            continue
        if track.is_lost(frame.time):
            raise NotSeenError("the bottle went out of sight before it landed")
        pixel = track.predict(frame.time)[3:]
        if track.clearance(frame.time, view) < table + NEAR_TABLE:
            if not finder.in_view(pixel):
                raise NotSeenError("the bottle landed outside the picture")
            return
        if detection := finder.find(frame, near=pixel):
            track.add(detection)
    raise NotSeenError("the bottle did not land" if track.times else "no bottle was seen")


def _fit_path(times: Array, poses: Array) -> Array:
    """Fit parabolas to the last poses, since the water may still be slowing the spin.

    Returns:
        Coefficients, (3, 3): a row for each power of time, and columns for x, z and the tilt.
    """
    recent = times > min(-FIT_SECONDS, times[-FIT_DETECTIONS]) - 1e-6
    times, poses = times[recent], poses[recent]
    while True:
        path = polynomial.polyfit(times, poses, deg=2)
        residuals = np.abs(polynomial.polyval(times, path[:, 2]) - poses[:, 2])
        if residuals.max() < OUTLIER_TILT or len(times) <= FIT_DETECTIONS + 2:
            return np.asarray(path, dtype=float)
        # The contour ran into something of its own colour in that frame.
        worst = residuals.argmax()
        times, poses = np.delete(times, worst), np.delete(poses, worst, axis=0)


def _time_to_table(path: Array, view: BottleView, table: float) -> float:
    """Return the seconds from the last detection until the path meets the height `table`."""
    ahead = np.linspace(-0.01, MAX_EXTRAPOLATION, 1000)
    _, z, tilt = polynomial.polyval(ahead, path)
    touching = view.clearance(z, tilt) <= table
    if not touching.any():
        raise NotSeenError("the bottle was out of sight as it landed")
    return float(ahead[touching.argmax()])
