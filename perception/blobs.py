"""Finding things of one colour in the frames of a clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from trialtree.core.errors import TrialtreeError
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.colour import Colour, to_hsv

CHANGED_PIXEL = 28
UNMOVED_SHARE = 0.8


class NotSeenError(TrialtreeError):
    """The frames do not show a whole throw."""


@dataclass(frozen=True)
class Blob:
    outline: Array
    """Rows of (u, v) in the whole frame."""
    surroundings: Image
    """The part of the frame that was searched, from `to_hsv`."""
    corner: Array

    def pixels_of(self, colour: Colour) -> Array:
        """Where another colour is in its surroundings."""
        found = cv2.findNonZero(colour.mask(self.surroundings))
        return np.empty((0, 2)) if found is None else found.reshape(-1, 2) + self.corner


class BlobFinder:
    """Finds a thing about `size` pixels long, which must move between `first` and `last`."""

    def __init__(self, colour: Colour, size: float, first: Frame, last: Frame) -> None:
        self._colour, self._size = colour, size
        self._background = first.image()
        before, after = (
            cast(Image, cv2.dilate(colour.mask(to_hsv(image)), np.ones((5, 5), np.uint8)))
            for image in (self._background, last.image())
        )
        # Whatever has the colour and stays put is furniture.
        self._furniture = _blobs_inside(before, after) | _blobs_inside(after, before)

    def blobs(self, frame: Frame, near: Array | None, reach: float) -> Iterator[Blob]:
        """First those within `reach` of the pixel `near`, which is much quicker, and then all."""
        image = frame.image()
        if near is not None:
            left, top = (max(round(value - reach), 0) for value in near)
            right, bottom = (max(round(value + reach), 0) for value in near)
            yield from self._search(image, slice(top, bottom), slice(left, right))
        yield from self._search(image, slice(0, None), slice(0, None))

    def in_view(self, pixel: Array) -> bool:
        height, width, _ = self._background.shape
        return bool(0 <= pixel[0] < width and 0 <= pixel[1] < height)

    def _search(self, image: Image, rows: slice, columns: slice) -> Iterator[Blob]:
        window = image[rows, columns]
        if not window.size:
            return
        hsv = to_hsv(window)
        mask = self._colour.mask(hsv)
        if cv2.countNonZero(furniture := self._furniture[rows, columns]):
            change = cv2.absdiff(window, self._background[rows, columns])
            unchanged = cast(Image, cv2.inRange(change, (0, 0, 0), (CHANGED_PIXEL,) * 3))
            mask &= ~(furniture & unchanged)
        corner = np.array([columns.start, rows.start], dtype=float)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        for outline in sorted(outlines, key=len, reverse=True):
            if len(outline) < self._size:
                return
            left, top, width, height = cv2.boundingRect(outline)
            margin = min(left, top, mask.shape[1] - left - width, mask.shape[0] - top - height)
            if margin > 0:  # Otherwise the edge has cut it off.
                yield Blob(outline.reshape(-1, 2) + corner, hsv, corner)


def _blobs_inside(mask: Image, other: Image) -> Image:
    """The blobs of one mask that lie all but wholly within another."""
    if not (overlap := (mask & other) > 0).any():
        return np.zeros_like(mask)
    count, labels = cv2.connectedComponents(mask)
    areas = np.bincount(labels[mask > 0], minlength=count)
    shared = np.bincount(labels[overlap], minlength=count)
    inside = np.where(shared > UNMOVED_SHARE * areas, 255, 0).astype(np.uint8)
    return inside[labels.astype(np.intp)]
