"""Checks of arrays that are made at every step of a control loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def all_finite(array: NDArray[Any]) -> bool:
    """Whether an array of numbers holds no NaN and no infinity."""
    return (
        0 not in np.isfinite(array).tobytes()
    )  # On a few numbers, `all` takes four times as long.
