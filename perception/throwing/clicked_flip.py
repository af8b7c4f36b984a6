"""Measuring the flip of any bottle from its outlines, with or without a calibration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Literal

import cv2
import numpy as np
from numpy.polynomial import polynomial

from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.silhouette import Silhouette, half_turns_to
from trialtree.perception.throwing.free_fall import FreeFallFit
from trialtree.perception.throwing.scale import Scale
from trialtree.perception.throwing.side_view import SideView
from trialtree.perception.tracking import Kind, changed_pixels, scenery_of

BOTTLE = Kind(
    "bottle",
    fits=lambda shape: 1.8 < shape.length / shape.width < 6 and shape.solidity > 0.8,
    window_lengths=2.2,
    lengths=(0.1, 0.21, 0.4),
)
MIN_DROP = 0.25
"""The min height from which the bottle lands. Distances here are in its own lengths."""
NEAR_TABLE = 0.06
"""Closer to the table than this, the bottle may have touched already."""
MIN_DETECTIONS = 4
"""The fewest detections in flight that the landing is fitted to."""
FIT_SECONDS = 0.14
"""The landing is fitted to the detections in these last seconds of the flight."""
MAX_GAP = 0.12
"""Seconds. Out of sight for longer in its flight, the bottle's half turns cannot be counted."""
CENTRE_OF_MASS_RIDGE = 0.1
"""The ridge weight of `FreeFallFit.of_tumbling`, for outlines that are rougher than colours'."""
MIN_NECK = 0.02
"""The min difference in `_neck_evidence` between the bottle's two ends."""
REST_SECONDS = 0.4
REST_TURN = math.radians(6)
"""The bottle is at rest once it turns less than this in REST_SECONDS."""
MIN_SETTLING = 0.25
"""Seconds for which a bottle that is still rocking must have stayed on end as the clip ends."""
ON_END = math.radians(22)
"""The max tilt of a bottle on end, in a picture that may be askew."""
MIN_STANDING_LENGTH = 0.75
"""One that lies pointing at the camera also has an upright axis, but looks shorter than this."""
FIRST_TILT = math.radians(-120)
"""Turns count from a first tilt between this and a whole turn more."""

Ending = Literal["stands", "fell", "stands on its cap"]


@dataclass(frozen=True, eq=False)
class Landing:
    """How a bottle landed. Angles are in degrees, in the direction of a flip."""

    touchdown: float
    """In seconds, on the frames' clock."""
    tilt: float
    """From upright at the start of the throw, so 360 is upright after one flip."""
    spin: float
    """Degrees a second."""
    horizontal_speed: float
    """Metres a second, forward."""
    ending: Ending
    scale: Scale
    tilts: Mapping[Silhouette, float]
    """For each whole outline, the radians from the picture's up to the cap, anticlockwise."""


def measure_landing(
    frames: Sequence[Frame],
    outlines: Sequence[Silhouette],
    view: SideView | None = None,
    length: float | None = None,
) -> Landing:
    """Measure the first landing in a clip.

    Args:
        frames: The clip.
        outlines: The bottle in pixels, as a `Tracker` gives it.
        view: The camera's calibration. Without one the picture's up is taken to be up, and
            forward is the way in which a flip spins backward.
        length: The bottle's length in metres, if it is known and the camera is not calibrated.

    Raises:
        NotSeenError: The clip does not show a whole flight and its end.
    """
    outlines = _without_fragments(outlines)
    upright = [Silhouette(one.outline * (1, -1), one.time) for one in outlines]
    in_plane = view and [Silhouette(view.to_plane(one.outline), one.time) for one in outlines]
    shapes = in_plane or upright
    size = float(np.quantile([one.length for one in shapes], 0.75))
    shapes = [Silhouette(one.outline / size, one.time) for one in shapes]
    times = np.array([one.time for one in shapes])
    flight = _find_descent(shapes)
    fall = _fall_acceleration(shapes, flight)
    scale = Scale.of(fall, BOTTLE, size if in_plane else length, strict=bool(in_plane))
    seconds = times / scale.slowdown
    _require_seen(seconds, flight)

    picture_tilts = _unwrap(upright, flight)
    if _cap_is_behind(frames, outlines, picture_tilts[: flight.stop]):
        picture_tilts += math.pi
    if in_plane:  # A camera on the other side mirrors the picture.
        mirror = -1 if _is_mirrored(upright[0], in_plane[0]) else 1
        axes = np.array([one.axis for one in shapes])
        tilts = axes + math.pi * np.rint((mirror * picture_tilts - axes) / math.pi)
    else:
        mirror = -1 if np.median(np.diff(picture_tilts[flight])) < 0 else 1
        shapes = [Silhouette(one.outline * (mirror, 1), one.time) for one in shapes]
        tilts = mirror * picture_tilts
    tilts = tilts - math.tau * math.floor((tilts[0] - FIRST_TILT) / math.tau)

    touchdown, (speed, tilt, spin) = _extrapolate(shapes, seconds, tilts, flight)
    return Landing(
        touchdown=touchdown * scale.slowdown,
        tilt=math.degrees(tilt),
        spin=math.degrees(spin),
        horizontal_speed=speed * scale.length,
        ending=_ending(shapes, seconds, tilts, flight, frames[-1].time / scale.slowdown),
        scale=scale,
        tilts=dict(zip(outlines, picture_tilts.tolist(), strict=True)),
    )


def _without_fragments(outlines: Sequence[Silhouette]) -> list[Silhouette]:
    """Leave out those that are too short, except last ones, of a bottle that may lie end on."""
    lengths = np.array([one.length for one in outlines])
    whole = lengths > MIN_STANDING_LENGTH * np.quantile(lengths, 0.75)
    whole[np.flatnonzero(whole)[-1] :] = True
    return list(compress(outlines, whole))


def _is_mirrored(one: Silhouette, other: Silhouette) -> bool:
    first, second = (cv2.contourArea(s.outline.astype("f") * 1000, True) for s in (one, other))
    return first * second < 0


def _find_descent(shapes: Sequence[Silhouette]) -> slice:
    """The detections from the top of the flight to the last one clear of the table."""
    times = np.array([one.time for one in shapes])
    heights = np.array([one.centre[1] for one in shapes])
    descents = []
    top = 0
    for end in range(1, len(shapes) + 1):
        # A little rise is noise near the top, but further down it is the bounce.
        drop = heights[top] - heights[end - 1]
        if end < len(shapes) and drop < MIN_DROP:
            top = end if heights[end] >= heights[top] else top
        elif end == len(shapes) or heights[end] > heights[end - 1]:
            after = heights[end:][times[end:] < 3 * times[end - 1] - 2 * times[top]]
            # A backswing also comes down, but then it rises again.
            if drop >= MIN_DROP and not (after > heights[top] - drop / 3).any():
                descents.append(slice(top, end))
            top = end - 1
    if not descents:
        raise NotSeenError("the bottle was not seen to come down and land")
    speeds = [-np.min(np.diff(heights[one]) / np.diff(times[one])) for one in descents]
    descent = next(d for d, speed in zip(descents, speeds, strict=True) if speed > max(speeds) / 2)
    lows = np.array([one.outline[:, 1].min() for one in shapes])
    # It may have gone on sinking by toppling, or stood still before it was picked up.
    landed = lows[descent] < lows[descent.start : descent.stop + 2].min() + NEAR_TABLE
    end = descent.start + int(landed.argmax() if landed.any() else len(landed))
    rates = np.diff(heights[descent.start : end]) / np.diff(times[descent.start : end])
    if len(rates) and len(slowed := np.flatnonzero(rates[rates.argmin() :] > rates.min() / 3)):
        end = descent.start + int(rates.argmin() + slowed[0])
    if end >= len(shapes) - 1:
        raise NotSeenError("the bottle had not landed when it was last seen")
    first = min(descent.start, end - MIN_DETECTIONS)
    if first < 0:
        raise NotSeenError("the bottle was in too few frames before it landed")
    return slice(first, end)


def _fall_acceleration(shapes: Sequence[Silhouette], flight: slice) -> FreeFallFit:
    """Fit the descent, in bottle lengths a second squared."""
    times, heights = np.transpose([(one.time, one.centre[1]) for one in shapes[flight]])
    tilts = _unwrap(shapes, flight)[flight]
    return FreeFallFit.of_tumbling(times, heights, tilts, CENTRE_OF_MASS_RIDGE)


def _require_seen(seconds: Array, flight: slice) -> None:
    gaps = np.diff(seconds[: flight.stop + 1])
    if gaps[seconds[1 : flight.stop + 1] > seconds[flight.start] - 0.2].max() > MAX_GAP:
        raise NotSeenError("the bottle was out of sight for too long to count its turns")


def _unwrap(shapes: Sequence[Silhouette], flight: slice) -> Array:
    """Each axis, plus the half turns that keep its rate steady, or after the landing small."""
    tilts, rate = [shapes[0].axis], 0.0
    for index, (before, now) in enumerate(pairwise(shapes), 1):
        elapsed = now.time - before.time
        expected = tilts[-1] + rate * elapsed * (1 if index < flight.stop else 0.3)
        tilts.append(now.axis + math.pi * half_turns_to(expected, now.axis))
        rate = (rate + (tilts[-1] - tilts[-2]) / elapsed) / 2
    return np.array(tilts)


def _cap_is_behind(frames: Sequence[Frame], outlines: Sequence[Silhouette], tilts: Array) -> bool:
    """Whether the cap is at the end opposite to that at which the first `tilts` point.

    Raises:
        NotSeenError: The two ends look alike.
    """
    scenery, by_time = scenery_of(frames), {frame.time: frame for frame in frames}
    votes = []
    for index, tilt in enumerate(tilts.tolist()):
        outline = outlines[index]
        if index and outline.outline is outlines[index - 1].outline:
            continue  # While it is still, it may be part of the scenery.
        # A clear neck is often missing from the outline, but it still changes the picture.
        solid = changed_pixels(by_time[outline.time].image(), scenery).astype(np.uint8)
        cv2.fillPoly(solid, [np.rint(outline.outline).astype(np.int32)], [1])
        votes.append(
            _neck_evidence(solid, outline, tilt) - _neck_evidence(solid, outline, tilt + math.pi)
        )
    # The hand hides the neck at first, so the later half counts.
    vote = float(np.mean(votes[len(votes) // 2 :]))
    if abs(vote) < MIN_NECK:
        raise NotSeenError("the bottle's cap could not be told from its base")
    return vote < 0


def _neck_evidence(solid: Image, outline: Silhouette, tilt: float) -> float:
    """How much more of a mask lies on the axis than beside it, around one end of the bottle."""
    along = np.linspace(0.33, 0.72, 20)[:, None] * outline.length
    across = np.array([-0.12, 0, 0.12, -0.42, -0.34, 0.34, 0.42]) * outline.width
    u = outline.centre[0] - along * math.sin(tilt) + across * math.cos(tilt)
    v = outline.centre[1] - along * math.cos(tilt) - across * math.sin(tilt)
    samples = cv2.remap(solid * 255, u.astype("f"), v.astype("f"), cv2.INTER_LINEAR) / 255
    return float(samples[:, :3].mean() - samples[:, 3:].mean())


def _extrapolate(
    shapes: Sequence[Silhouette], seconds: Array, tilts: Array, flight: slice
) -> tuple[float, tuple[float, float, float]]:
    """The time of the touchdown, and the forward speed, the tilt and the spin then."""
    last = flight.stop - 1
    first = min(int(np.searchsorted(seconds, seconds[last] - FIT_SECONDS)), last - 3)
    recent = slice(first, flight.stop)
    since = seconds[recent] - seconds[last]
    poses = np.column_stack([[one.centre for one in shapes[recent]], tilts[recent]])
    path = polynomial.polyfit(since, poses, deg=2)
    if len(since) < 6:  # Too few to tell a change of spin or of speed from noise.
        path[:, ::2] = np.vstack([polynomial.polyfit(since, poses[:, ::2], deg=1), (0, 0)])
    landed = shapes[flight.stop : int(np.searchsorted(seconds, seconds[last] + REST_SECONDS)) + 1]
    table = np.quantile([one.outline[:, 1].min() for one in landed], 0.3)

    ahead = np.linspace(0, 1.5 * (seconds[flight.stop] - seconds[last]), 60)
    _, z, tilt = polynomial.polyval(ahead, path)
    x_offsets, z_offsets = (shapes[last].outline - shapes[last].centre).T[:, :, None]
    turn = tilt - tilts[last]
    touching = z + (x_offsets * np.sin(turn) + z_offsets * np.cos(turn)).min(axis=0) <= table
    index = int(touching.argmax()) if touching.any() else len(ahead) * 2 // 3
    speed, _, spin = path[1] + 2 * ahead[index] * path[2]
    return float(seconds[last] + ahead[index]), (float(speed), float(tilt[index]), float(spin))


def _ending(
    shapes: Sequence[Silhouette], seconds: Array, tilts: Array, flight: slice, clip_end: float
) -> Ending:
    """How it first came to rest after the landing, since it may be picked up later."""
    off_end = np.abs(np.arcsin(np.sin(tilts)))
    on_end = (off_end < ON_END) & np.array([one.length > MIN_STANDING_LENGTH for one in shapes])
    verdict_at = None
    for index in range(flight.stop, len(shapes)):
        until = int(np.searchsorted(seconds, seconds[index] + REST_SECONDS))
        if until < len(shapes) and np.ptp(tilts[index : until + 1]) < REST_TURN:
            verdict_at = until
            break
    if verdict_at is None:
        settled = on_end[seconds >= seconds[-1] - MIN_SETTLING].all()
        whole = seconds[-1] - seconds[flight.stop] >= MIN_SETTLING
        if seconds[-1] < clip_end - MAX_GAP and not (settled and whole):
            if on_end[-1]:
                raise NotSeenError("the bottle went out of sight before it was at rest")
            return "fell"  # It rolled or bounced out of sight.
        if not (settled and whole) and not (whole and off_end[-1] > 2 * ON_END):
            raise NotSeenError("the clip ends before the bottle is at rest")
        verdict_at = -1
    if not on_end[verdict_at]:
        return "fell"
    return "stands" if math.cos(tilts[verdict_at]) > 0 else "stands on its cap"
