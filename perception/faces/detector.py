"""Face detection with OpenCV's frontal Haar cascade, and cropping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import cv2.data
import numpy as np

from trialtree.core.frame import Image

CASCADE = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
CROP_SIDE = 96
"""The side of a cropped face, in pixels."""
CROP_SCALE = 4 / 3
"""A crop's side over that of the face's box. The margin leaves room for augmentation."""
SEARCH_SIDE = 160
"""An image is scaled until its longer side has this many pixels, before it is searched."""
MIN_FACE = 24
"""The min width of a face in the scaled image, in pixels."""
PADDING = 0.25
"""The border that is added for a second search, as a fraction of the image's longer side."""
ROLLS_DEG = (0, 25, -25)
"""The image is searched at each of these rotations. The cascade misses most heads rolled by 30°."""
NEAR_FACE = 1 / 4
"""A face of this width, over the image's longer side, is found by a quicker search."""
TEMPLATE_SIDE = 32
"""The width, in pixels, to which a face is scaled to be tracked."""
TRACKING_MARGIN = 4
"""How many of those pixels it may move between frames."""
MIN_CORRELATION = 0.8
"""Below this, a tracked face counts as lost."""
THUMBNAIL_SIZE = (20, 15)
MAX_STILL_CHANGE = 8
"""Two frames show the same scene if no pixel of their thumbnails differs by more, of 255."""


@dataclass(frozen=True, eq=False)
class Face:
    """A detected face."""

    x: float
    y: float
    size: float
    """The width of its square box, whose centre is (`x`, `y`). All are in the image's pixels."""
    roll: float
    """The rotation that makes it upright, in degrees anticlockwise."""
    pixels: Image
    """Its upright grey crop, of shape (CROP_SIDE, CROP_SIDE)."""


class FaceDetector:
    """Finds frontal faces. Each thread needs its own."""

    def __init__(self) -> None:
        self._cascade = cv2.CascadeClassifier(str(CASCADE))

    def find(self, image: Image) -> Face | None:
        """The largest face in a BGR image, or None. It must span a seventh of the longer side."""
        grey = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        return self._search(grey) or self._search_padded(grey)

    def find_near(self, image: Image) -> Face | None:
        """As `find`, and quicker, for an upright face that spans a quarter of the longer side."""
        grey = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        return self._search(grey, NEAR_FACE * max(grey.shape), rolls=(0,))

    def _search_padded(self, grey: Image) -> Face | None:
        """Search with a border, for a face that fills its picture as those of many data sets do."""
        pad = round(PADDING * max(grey.shape))
        padded = cast(Image, cv2.copyMakeBorder(grey, pad, pad, pad, pad, cv2.BORDER_REPLICATE))
        face = self._search(padded, min_face=min(grey.shape) / 2)
        return None if face is None else replace(face, x=face.x - pad, y=face.y - pad)

    def _search(
        self, grey: Image, min_face: float = 0, rolls: Sequence[float] = ROLLS_DEG
    ) -> Face | None:
        scale = SEARCH_SIDE / max(grey.shape)
        if min(grey.shape) * scale < MIN_FACE:
            return None
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape
        min_side = max(MIN_FACE, round(min_face * scale))
        for roll in rolls:
            transform = cv2.getRotationMatrix2D((width / 2, height / 2), roll, 1)
            rotated = cv2.warpAffine(
                small, transform, (width, height), borderMode=cv2.BORDER_REPLICATE
            )
            boxes = self._cascade.detectMultiScale(
                rotated, scaleFactor=1.1, minNeighbors=3, minSize=(min_side, min_side)
            )
            if len(boxes):
                left, top, size, _ = max(map(tuple, boxes), key=lambda box: (box[2], box))
                centre = cv2.invertAffineTransform(transform) @ (left + size / 2, top + size / 2, 1)
                x, y = (np.asarray(centre) / scale).tolist()
                return Face(x, y, size / scale, roll, _crop(grey, x, y, size / scale, roll))
        return None


class FaceTracker:
    """Follows a face through a video by template matching, and searches only when it is lost."""

    def __init__(self, detector: FaceDetector) -> None:
        self._detector = detector
        self._face: Face | None = None
        """As it was last detected. Tracking always starts from it, and so cannot drift."""
        self._template = np.empty(0, np.uint8)
        self._empty: Image | None = None
        """A thumbnail of the last frame in which a search found nobody."""

    def find(self, image: Image) -> Face | None:
        """The face in the next BGR frame, or None."""
        if self._empty is not None and _change(self._empty, image) <= MAX_STILL_CHANGE:
            return None
        grey = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        if self._face and (followed := self._follow(self._face, grey)):
            return followed
        self._face = self._detector.find_near(image) or self._detector.find(image)
        self._empty = None if self._face else _thumbnail(image)
        if self._face:
            self._template = _patch(grey, self._face, margin=0)
        return self._face

    def _follow(self, face: Face, grey: Image) -> Face | None:
        window = _patch(grey, face, TRACKING_MARGIN)
        correlations = cv2.matchTemplate(window, self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(correlations)
        shift = np.subtract(place, TRACKING_MARGIN)
        if best < MIN_CORRELATION or np.abs(shift).max() == TRACKING_MARGIN:
            return None
        x, y = (shift * face.size / TEMPLATE_SIDE + (face.x, face.y)).tolist()
        return replace(face, x=x, y=y, pixels=_crop(grey, x, y, face.size, face.roll))


def _patch(grey: Image, face: Face, margin: int) -> Image:
    """A face's box at the template's scale, with `margin` more pixels on each side."""
    side = TEMPLATE_SIDE + 2 * margin
    span = round(face.size * side / TEMPLATE_SIDE)
    patch = cv2.getRectSubPix(grey, (span, span), (face.x, face.y))
    return cast(Image, cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA))


def _thumbnail(image: Image) -> Image:
    return cast(Image, cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))


def _change(thumbnail: Image, image: Image) -> float:
    return cv2.norm(thumbnail, _thumbnail(image), cv2.NORM_INF)


def _crop(grey: Image, x: float, y: float, size: float, roll: float) -> Image:
    # At its own scale first, since warping alone would alias a phone's photograph.
    side = round(size * CROP_SCALE)
    transform = cv2.getRotationMatrix2D((x, y), roll, 1)
    transform[:, 2] += side / 2 - np.array([x, y])
    upright = cv2.warpAffine(grey, transform, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return cast(Image, cv2.resize(upright, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA))
