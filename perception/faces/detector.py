"""Face detection with OpenCV's frontal Haar cascade, and cropping."""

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


@dataclass(frozen=True, eq=False)
class Face:
    """A detected face."""

    x: float
    y: float
    size: float
    """The width of its square box, whose centre is (`x`, `y`). All are in the image's pixels."""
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

    def _search_padded(self, grey: Image) -> Face | None:
        """Search with a border, for a face that fills its picture as those of many data sets do."""
        pad = round(PADDING * max(grey.shape))
        padded = cast(Image, cv2.copyMakeBorder(grey, pad, pad, pad, pad, cv2.BORDER_REPLICATE))
        face = self._search(padded, min_face=min(grey.shape) / 2)
        return None if face is None else replace(face, x=face.x - pad, y=face.y - pad)

    def _search(self, grey: Image, min_face: float = 0) -> Face | None:
        scale = SEARCH_SIDE / max(grey.shape)
        if min(grey.shape) * scale < MIN_FACE:
            return None
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape
        min_side = max(MIN_FACE, round(min_face * scale))
        for roll in ROLLS_DEG:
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
                return Face(x, y, size / scale, _crop(grey, x, y, size / scale, roll))
        return None


def _crop(grey: Image, x: float, y: float, size: float, roll: float) -> Image:
    # At its own scale first, since warping alone would alias a phone's photograph.
    side = round(size * CROP_SCALE)
    transform = cv2.getRotationMatrix2D((x, y), roll, 1)
    transform[:, 2] += side / 2 - np.array([x, y])
    upright = cv2.warpAffine(grey, transform, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return cast(Image, cv2.resize(upright, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA))
