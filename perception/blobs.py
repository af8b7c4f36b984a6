"""Detecting blobs of one colour in the frames of a clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from trialtree.core.errors import TrialtreeError
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.colour import Colour, to_hsv

CHANGE_THRESHOLD = 28
"""A pixel has changed if a channel differs by more than this many grey levels."""
MIN_STATIC_OVERLAP = 0.8
"""A blob has not moved if it covers this fraction of its pixels at both ends of the clip."""


class NotSeenError(TrialtreeError):
    """The images do not show what was to be measured. The message says what is missing."""


@dataclass(frozen=True)
class Blob:
    """A connected region of one colour."""

    contour: Array
    """The pixels (u, v) of its boundary in the whole frame, (n, 2)."""
    window: Image
    """The part of the frame that was searched, in HSV as `to_hsv` gives it."""
    corner: Array
    """The (u, v) of the window's top left pixel."""

    def pixels_of(self, colour: Colour) -> Array:
        """Return the pixels in the window that have another colour, as (u, v) in the frame."""
        found = cv2.findNonZero(colour.mask(self.window))
        return np.empty((0, 2)) if found is None else found.reshape(-1, 2) + self.corner


class BlobFinder:
    """Finds the blobs of a moving object, and ignores static things of the same colour.

    Args:
        colour: The object's colour.
        size: Roughly its length in pixels. Blobs with a shorter contour are ignored.
        first: The clip's first frame.
        last: Its last frame, by which the object must have moved.
    """

    def __init__(self, colour: Colour, size: float, first: Frame, last: Frame) -> None:
        self._colour = colour
        self._size = size
        self._background = first.image()
        before, after = (
            cast(Image, cv2.dilate(colour.mask(to_hsv(image)), np.ones((5, 5), np.uint8)))
            for image in (self._background, last.image())
        )
        # Whatever has the colour and stays put is part of the background.
        self._static = _blobs_inside(before, after) | _blobs_inside(after, before)

    def blobs(self, frame: Frame, near: Array | None, radius: float) -> Iterator[Blob]:
        """Yield the blobs near a pixel, which is quick, and then all in the frame, largest first.

        Args:
            frame: The frame to search.
            near: The (u, v) at which the object is expected, or None.
            radius: Half the side of the window around `near`, in pixels.
        """
        image = frame.image()
        if near is not None:
            left, top = (max(round(value - radius), 0) for value in near)
            right, bottom = (max(round(value + radius), 0) for value in near)
            yield from self._search(image, slice(top, bottom), slice(left, right))
        yield from self._search(image, slice(0, None), slice(0, None))

    def in_view(self, pixel: Array) -> bool:
        """Return whether a pixel (u, v) lies within the frames."""
        height, width, _ = self._background.shape
        return bool(0 <= pixel[0] < width and 0 <= pixel[1] < height)

    def _search(self, image: Image, rows: slice, columns: slice) -> Iterator[Blob]:
        window = image[rows, columns]
        if not window.size:
            return
        hsv = to_hsv(window)
        mask = self._colour.mask(hsv)
        static = self._static[rows, columns]
        if cv2.countNonZero(static):
            change = cv2.absdiff(window, self._background[rows, columns])
            unchanged = cast(Image, cv2.inRange(change, (0, 0, 0), (CHANGE_THRESHOLD,) * 3))
            mask &= ~(static & unchanged)
        corner = np.array([columns.start, rows.start], dtype=float)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        for contour in sorted(contours, key=len, reverse=True):
            if len(contour) < self._size:
                return
            left, top, width, height = cv2.boundingRect(contour)
            margin = min(left, top, mask.shape[1] - left - width, mask.shape[0] - top - height)
            if margin > 0:  # Otherwise the edge has cut it off.
                yield Blob(contour.reshape(-1, 2) + corner, hsv, corner)


def _blobs_inside(mask: Image, other: Image) -> Image:
    """Return a mask of the blobs of `mask` that lie almost wholly within `other`."""
    overlap = (mask & other) > 0
    if not overlap.any():
        return np.zeros_like(mask)
    count, labels = cv2.connectedComponents(mask)
    areas = np.bincount(labels[mask > 0], minlength=count)
    shared = np.bincount(labels[overlap], minlength=count)
    inside = np.where(shared > MIN_STATIC_OVERLAP * areas, 255, 0).astype(np.uint8)
    return inside[labels.astype(np.intp)]
