"""Thresholding an image by colour, in HSV."""

from typing import Annotated, Any, cast

import cv2
from pydantic import Field, model_validator

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import unknown
from trialtree.core.frame import Image

HUES = {
    "red": 0,
    "orange": 30,
    "yellow": 56,
    "green": 120,
    "cyan": 180,
    "blue": 230,
    "purple": 275,
    "pink": 320,
}
"""The hues that have names, in degrees."""


class Colour(Config):
    """A range of hues, bright and saturated enough to be told from grey.

    A file may give a name instead of the table, such as "red".
    """

    hue_deg: Annotated[float, Field(ge=0, le=360)]
    """The middle of the range: 0 is red, 120 green and 240 blue."""
    tolerance_deg: Annotated[float, Field(gt=0, le=90)] = 18
    """How far a hue may be from it, either way."""
    min_saturation: Fraction = 0.45
    """From 0 to 1. Paler pixels do not count."""
    min_value: Fraction = 0.2
    """From 0 to 1. Darker pixels do not count."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given not in HUES:
            raise ValueError(f"{unknown('hue', given, HUES)}, or a table with hue_deg")
        return {"hue_deg": HUES[given]}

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
