"""The noise of a simulated camera's sensor."""

from functools import cache
from typing import cast

import cv2
import numpy as np

from trialtree.core.frame import Image


def add_noise(image: Image, limit: int, rng: np.random.Generator, *, grey: bool = False) -> Image:
    """Return a BGR image with uniform noise within ± `limit`, alike in the channels if `grey`."""
    pixels = image.shape[0] * image.shape[1]
    start = rng.integers(pixels)
    up, down = _noise_bank(pixels, limit, grey)[:, start : start + pixels].reshape(2, *image.shape)
    return cast(Image, cv2.subtract(cv2.add(image, up), down))


@cache
def _noise_bank(pixels: int, limit: int, grey: bool) -> Image:
    """Two frames of noise, as its positive and its negative part.

    Cutting a frame from it at random is far quicker than drawing one.
    """
    noise = np.random.default_rng(0).integers(-limit, limit + 1, (2 * pixels, 3), np.int8)
    if grey:
        noise[:, 1:] = noise[:, :1]
    return np.maximum([noise, -noise], 0).astype(np.uint8)
