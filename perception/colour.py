"""Picking out a colour."""

from typing import Annotated, cast

import cv2
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Image

Share = Annotated[float, Field(ge=0, le=1)]


class Colour(Config):
    """A range of hues, bright and saturated enough to be told from grey."""

    hue_deg: Annotated[float, Field(ge=0, le=360)]
    tolerance_deg: Annotated[float, Field(gt=0, le=90)] = 18
    min_saturation: Share = 0.45
    min_value: Share = 0.2

    def mask(self, hsv: Image) -> Image:
        """255 where a picture from `to_hsv` has this colour."""
        low, high = (
            round((self.hue_deg + side * self.tolerance_deg) / 360 * 256) % 256 for side in (-1, 1)
        )
        if low <= high:
            return self._between(hsv, low, high)
        return self._between(hsv, low, 255) | self._between(hsv, 0, high)  # Red wraps around.

    def _between(self, hsv: Image, low: int, high: int) -> Image:
        least = (low, round(255 * self.min_saturation), round(255 * self.min_value))
        return cast(Image, cv2.inRange(hsv, least, (high, 255, 255)))


def to_hsv(image: Image) -> Image:
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL))
