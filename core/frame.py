"""A camera picture and when it was taken."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Frame:
    time: float
    """The middle of the exposure, in seconds on the rig's clock."""
    image: Callable[[], Image]
    """Gives the BGR pixels. It is a call so that a simulator draws only what is looked at."""
