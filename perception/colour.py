"""Thresholding an image by colour, in HSV."""

from typing import Annotated, cast

import cv2
from pydantic import Field

from trialtree.core.config import Config, Fraction
from trialtree.core.frame import Image


class Colour(Config):
    """A range of hues, bright and saturated enough to be told from grey."""

    hue_deg: Annotated[float, Field(ge=0, le=360)]
    """The middle of the range: 0 is red, 120 green and 240 blue."""
    tolerance_deg: Annotated[float, Field(gt=0, le=90)] = 18
    """How far a hue may be from it, either way."""
    min_saturation: Fraction = 0.45
    """From 0 to 1. Paler pixels do not count."""
    min_value: Fraction = 0.2
    """From 0 to 1. Darker pixels do not count."""

    def mask(self, hsv: Image) -> Image:
        """Return a mask that is 255 where an image from `to_hsv` has this colour, and else 0."""
        low, high = (
            round((self.hue_deg + side * self.tolerance_deg) / 360 * 256) % 256 for side in (-1, 1)
        )
        if low <= high:
            return self._between(hsv, low, high)
        return self._between(hsv, low, 255) | self._between(hsv, 0, high)  # Red wraps around.

    def _between(self, hsv: Image, low: int, high: int) -> Image:
        lower = (low, round(255 * self.min_saturation), round(255 * self.min_value))
        return cast(Image, cv2.inRange(hsv, lower, (high, 255, 255)))


def to_hsv(image: Image) -> Image:
    """Convert a BGR image to HSV, with each channel from 0 to 255."""
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL))
