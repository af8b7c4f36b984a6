"""Finding a face with OpenCV's frontal cascade, and cutting it out."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import cv2.data
import numpy as np

from trialtree.core.frame import Image

CASCADE = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
SIDE = 96
"""Of a cut-out face, in pixels. The face's box is its middle three quarters."""
MARGIN = 4 / 3
SEARCH_SIDE, MIN_FACE = 160, 24
PADDING = 0.25
ROLLS = (0, 25, -25)
"""The cascade misses most heads that lean by 30°, so the picture is turned for it."""


@dataclass(frozen=True, eq=False)
class Face:
    x: float
    y: float
    size: float
    """Its middle and its width, in the picture's pixels."""
    pixels: Image
    """Grey, upright, and SIDE square."""


class FaceDetector:
    """Not to be shared between threads."""

    def __init__(self) -> None:
        self._cascade = cv2.CascadeClassifier(str(CASCADE))

    def find(self, image: Image) -> Face | None:
        """The largest face, which is the nearest person's. It must span a seventh of the image."""
        grey = cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        return self._search(grey) or self._search_padded(grey)

    def _search_padded(self, grey: Image) -> Face | None:
        """The cascade misses a face that fills the picture, as those of many data sets do."""
        pad = round(PADDING * max(grey.shape))
        padded = cast(Image, cv2.copyMakeBorder(grey, pad, pad, pad, pad, cv2.BORDER_REPLICATE))
        face = self._search(padded, min_face=min(grey.shape) / 2)
        return face and replace(face, x=face.x - pad, y=face.y - pad)

    def _search(self, grey: Image, min_face: float = 0) -> Face | None:
        shrink = SEARCH_SIDE / max(grey.shape)
        if min(grey.shape) * shrink < MIN_FACE:
            return None
        small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        height, width = small.shape
        min_side = max(MIN_FACE, round(min_face * shrink))
        for roll in ROLLS:
            turn = cv2.getRotationMatrix2D((width / 2, height / 2), roll, 1)
            turned = cv2.warpAffine(small, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
            boxes = self._cascade.detectMultiScale(turned, 1.1, 3, minSize=(min_side, min_side))
            if len(boxes):
                left, top, size, _ = max(map(tuple, boxes), key=lambda box: (box[2], box))
                middle = cv2.invertAffineTransform(turn) @ (left + size / 2, top + size / 2, 1)
                x, y = (np.asarray(middle) / shrink).tolist()
                return Face(x, y, size / shrink, _cut(grey, x, y, size / shrink, roll))
        return None


def _cut(grey: Image, x: float, y: float, size: float, roll: float) -> Image:
    # At its own scale first, since warping alone would alias a phone's photograph.
    side = round(size * MARGIN)
    turn = cv2.getRotationMatrix2D((x, y), roll, 1)
    turn[:, 2] += side / 2 - np.array([x, y])
    upright = cv2.warpAffine(grey, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return cast(Image, cv2.resize(upright, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
