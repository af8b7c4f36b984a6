"""Checks of arrays that are made at every step of a control loop."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEW = 16
"""Up to so many numbers, Python checks them sooner than NumPy is called."""


def all_finite(array: NDArray[Any]) -> bool:
    """Whether an array of numbers holds no NaN and no infinity."""
    if array.size <= FEW:
        return all(map(math.isfinite, array.ravel().tolist()))
    return bool(np.isfinite(array).all())
