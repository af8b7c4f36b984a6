"""Following any object through a clip from one click."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import cv2
import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.masks import Mask
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.windowed_sam import MIN_WINDOW, Memory, Window, masks_at_centre

SIZE_PREFERENCE = 0.12
"""What a mask that is e times as large is worth in quality, so that a whole beats its label."""
SAMPLE_PERIOD = 0.015
"""The min seconds between two frames that are segmented."""
SMOOTHING = 3
"""The side of the box filter that takes out noise before pictures are compared, in pixels."""
CHANGE_LEVEL = 14
"""A pixel has changed if a colour differs by more than this, of 255, after smoothing."""
MAX_STILL_CHANGE = 0.02
"""An object is still while at most this fraction of the pixels around it have changed."""
MIN_AREA_RATIO, MAX_AREA_RATIO = 0.25, 2.5
"""Bounds on a mask's area over the object's recent area."""
MIN_MOVING = 0.35
"""The min fraction of a newly found object that differs from the scenery."""
MAX_MISSES = 8
"""The object is lost after so many frames in a row without it."""
SEED_FRACTIONS = (0.15, 0.25, 0.08, 0.4, 0.6, 1.0)
"""How far into a clip the frames lie in which a known object is first looked for."""
SEEDS_PER_FRAME = 3


@dataclass(frozen=True)
class Kind:
    """What the tracker assumes of a kind of object."""

    name: str
    fits: Callable[[Silhouette], bool]
    """Whether an outline, in pixels, could be one."""
    window_lengths: float
    """The side of the window that follows it, in its own lengths."""
    lengths: tuple[float, float, float]
    """The min, usual and max length of one, in metres."""


@dataclass(frozen=True, eq=False)
class Tracker:
    """Follows the object that is outlined in one picture. `Tracker.from_click` makes one."""

    image: Image
    """The BGR picture."""
    example: Silhouette
    """The object in it."""
    kind: Kind

    @classmethod
    def from_click(cls, image: Image, click: tuple[float, float], kind: Kind) -> "Tracker":
        """Outline the object at a pixel (u, v) of a BGR picture.

        Raises:
            InputError: The click is outside the picture, or the model is missing.
            NotSeenError: Nothing of this kind is there.
        """
        height, width = image.shape[:2]
        if not (0 <= click[0] < width and 0 <= click[1] < height):
            where = "{:g},{:g}".format(*click)
            raise InputError(f"the click {where} is outside the picture of {width}×{height}")
        # Its size is unknown, so it is looked for in ever smaller windows.
        sides = [min(height, width) / 1.8**step for step in range(5)]
        windows = [Window(np.array(click), side) for side in sides if side >= MIN_WINDOW / 1.8]
        best = _best_mask(image, windows, kind.fits)
        if best is None:
            raise NotSeenError(
                f"no {kind.name} is at the click. Click its middle, where it is sharp"
            )
        return cls(image, best, kind)

    def track_from(self, frames: Sequence[Frame], index: int) -> list[Silhouette]:
        """Follow it both ways through a clip whose frame `index` is the tracker's own picture.

        Returns:
            Its outlines in pixels, oldest first. Frames without it are left out, as are those
            within `SAMPLE_PERIOD` of the last. While it is still, one outline is repeated.
        """
        start = replace(self.example, time=frames[index].time)
        return self._track(frames, index, start, scenery_of(frames))

    def track(self, frames: Sequence[Frame]) -> list[Silhouette]:
        """Find it among the things that move in another clip, and follow it like `track_from`.

        Raises:
            NotSeenError: Nothing that moves is like it.
        """
        first, scenery, length = frames[0].image(), scenery_of(frames), self.example.length
        side = self.kind.window_lengths * length
        memory = Memory(self.image, self.example, side)
        for fraction in SEED_FRACTIONS:
            frame = frames[index := round(fraction * (len(frames) - 1))]
            # What lies still for most of the clip is scenery, but is not in the first frame.
            moving = changed_pixels(frame.image(), first if fraction > 0.5 else scenery)
            for centre in _blobs(moving, length)[:SEEDS_PER_FRAME]:
                found = memory.segment(frame, Window(centre, side))
                if found and self.kind.fits(found) and _is_like(found, length, moving):
                    return self._track(frames, index, found, scenery)
                memory.forget_last()
        raise NotSeenError(f"no {self.kind.name} like the one that was clicked was seen to move")

    def _track(
        self, frames: Sequence[Frame], index: int, start: Silhouette, scenery: Image
    ) -> list[Silhouette]:
        image = frames[index].image()
        later = list(_Follower(self.kind, scenery, image, [start]).follow(frames[index + 1 :]))
        # Going back, the first step forward gives the velocity.
        backward = _Follower(self.kind, scenery, image, [*later[:1], start])
        return [*list(backward.follow(frames[:index][::-1]))[::-1], start, *later]


class _Follower:
    """Follows an object one way in time, from the last of `seen`, its outline in `image`."""

    def __init__(self, kind: Kind, scenery: Image, image: Image, seen: list[Silhouette]) -> None:
        self.kind, self.scenery, self.image, self.seen = kind, scenery, image, seen
        self.first_length = seen[-1].length
        self.memory: Memory | None = None

    def follow(self, frames: Iterable[Frame]) -> Iterator[Silhouette]:
        misses, last_time = 0, self.seen[-1].time
        for frame in frames:
            if abs(frame.time - last_time) < SAMPLE_PERIOD:
                continue
            last_time, image = frame.time, frame.image()
            if not misses and _is_still(self.seen[-1], self.image, image):
                yield replace(self.seen[-1], time=frame.time)
            elif found := self._search(Frame(frame.time, partial(np.asarray, image))):
                self.seen.append(found)
                self.image, misses = image, 0
                yield found
            elif (misses := misses + 1) >= MAX_MISSES:
                return

    def _search(self, frame: Frame) -> Silhouette | None:
        """Look from memory where the object is heading, or else afresh at what moves near there."""
        last, before = self.seen[-1], self.seen[-2:][0]
        ahead = (frame.time - last.time) / (last.time - before.time) if before is not last else 0
        expected = last.centre + min(ahead, MAX_MISSES) * (last.centre - before.centre)
        length = max(self.first_length, float(np.median([one.length for one in self.seen[-7:]])))
        side = self.kind.window_lengths * length
        found = self._recall(frame, Window(expected, side))
        if found and self.kind.fits(found):
            return found
        moving = changed_pixels(frame.image(), self.scenery)
        moving |= changed_pixels(frame.image(), self.image) & _disc(moving, expected, length)
        places = sorted(_blobs(moving, length), key=lambda at: np.linalg.norm(at - expected))
        for place in [expected, *(at for at in places[:2] if math.dist(at, expected) < 2 * side)]:
            if moving[_disc(moving, place, 2)].any() and (
                fresh := _best_mask(
                    frame.image(),
                    [Window(place, side)],
                    lambda one: self.kind.fits(one) and _is_like(one, length, moving),
                )
            ):
                self.memory = None  # What it remembered has misled it.
                return replace(fresh, time=frame.time)
        return found  # It may be partly hidden, or seen end on.

    def _recall(self, frame: Frame, window: Window) -> Silhouette | None:
        self.memory = self.memory or Memory(self.image, self.seen[-1], window.side)
        found = self.memory.segment(frame, window)
        if found and window.cuts_off(found):
            self.memory.forget_last()
            found = self.memory.segment(frame, window := Window(found.centre, window.side))
        area = float(np.median([one.area for one in self.seen[-7:]]))
        ratio = found.area / area if found and not window.cuts_off(found) else 0
        if MIN_AREA_RATIO < ratio < MAX_AREA_RATIO:
            return found
        self.memory.forget_last()
        return None


def _best_mask(
    image: Image, windows: Iterable[Window], accepts: Callable[[Silhouette], bool]
) -> Silhouette | None:
    """The best of the accepted masks for a click in the middle of each window."""
    offers = [offer for window in windows for offer in masks_at_centre(image, window)]
    scores = {
        mask: quality + SIZE_PREFERENCE * math.log(mask.area)
        for quality, mask in offers
        if accepts(mask)
    }
    return max(scores, key=scores.__getitem__, default=None)


def _is_like(found: Silhouette, length: float, moving: Mask) -> bool:
    """Whether an outline has about this length in pixels, and is not just scenery."""
    inside = cv2.fillPoly(np.zeros(moving.shape, np.uint8), [found.outline.astype(np.int32)], [1])
    covered = moving[inside > 0]
    return 0.7 < found.length / length < 1.5 and covered.sum() > MIN_MOVING * covered.size


def _disc(like: Mask, centre: Array, radius: float) -> Mask:
    v, u = np.ogrid[: like.shape[0], : like.shape[1]]
    return np.asarray((u - centre[0]) ** 2 + (v - centre[1]) ** 2 <= radius**2)


def scenery_of(frames: Sequence[Frame]) -> Image:
    """The median of some of a clip's frames, which leaves out whatever moves."""
    spread = np.linspace(0, len(frames) - 1, 7).astype(int)
    return cast(Image, np.sort([frames[index].image() for index in spread], axis=0)[3])


def changed_pixels(one: Image, other: Image) -> Mask:
    """A mask of where two BGR pictures differ by more than noise."""
    difference = cv2.absdiff(cv2.blur(one, (SMOOTHING,) * 2), cv2.blur(other, (SMOOTHING,) * 2))
    return np.asarray(difference.max(axis=2) > CHANGE_LEVEL)


def _is_still(silhouette: Silhouette, before: Image, now: Image) -> bool:
    left, top = np.maximum(silhouette.outline.min(axis=0) - 2, 0).astype(int)
    right, bottom = np.maximum(silhouette.outline.max(axis=0) + 3, 1).astype(int)
    box = np.s_[top:bottom, left:right]
    if not before[box].size:
        return False
    return bool(changed_pixels(before[box], now[box]).sum() < MAX_STILL_CHANGE * silhouette.area)


def _blobs(moving: Mask, length: float) -> list[Array]:
    """The centres of the patches of a mask that have about this length, the likeliest first."""
    joining = np.ones((round(length / 6) + 1,) * 2, np.uint8)
    joined = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_CLOSE, joining)
    _, _, boxes, centres = cv2.connectedComponentsWithStats(joined)
    # Smoothing has widened each patch, which matters for a small object.
    sizes = np.maximum(boxes[1:, 2:4] - (SMOOTHING - 1), 1)
    misfits = np.abs(np.log(np.hypot(*sizes.T) / (1.2 * length)))
    return [centres[1 + index] for index in np.argsort(misfits) if misfits[index] < math.log(2)]
