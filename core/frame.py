"""A camera picture and when it was taken."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Pixels of shape (rows, columns, 3) in OpenCV's BGR order, or (rows, columns) for a mask."""


@dataclass(frozen=True)
class Frame:
    """One picture from a camera, with its timestamp."""

    time: float
    """The middle of the exposure, in seconds on the rig's clock."""
    image: Callable[[], Image]
    """Returns the BGR pixels, shape (rows, columns, 3). A simulator renders only when called."""
