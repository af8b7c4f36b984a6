"""The noise of a simulated camera's sensor."""

from functools import cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image


def add_noise(image: Image, limit: int, rng: np.random.Generator, *, grey: bool = False) -> Image:
    """Return a BGR image with uniform noise within ± `limit`, alike in the channels if `grey`."""
    pixels = image.shape[0] * image.shape[1]
    start = rng.integers(pixels)
    noise = _noise_bank(pixels, limit, grey)[start : start + pixels].reshape(image.shape)
    return cast(Image, cv2.add(image, noise, dtype=cv2.CV_8U))


@cache
def _noise_bank(pixels: int, limit: int, grey: bool) -> NDArray[np.int16]:
    """Two frames' worth. Cutting a frame from it at random is far quicker than drawing one."""
    shape = (2 * pixels, 1 if grey else 3)
    noise = np.random.default_rng(0).integers(-limit, limit + 1, shape, np.int16)
    return noise.repeat(3, axis=1) if grey else noise
