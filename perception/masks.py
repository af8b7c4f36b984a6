"""Boolean masks, and their connected components."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
"""True where a thing is, shape (rows, columns)."""


def connected_components(
    mask: Mask, counted: Mask | None = None
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Label a mask's 8-connected components, and measure them.

    Args:
        mask: The pixels to label.
        counted: Those of its pixels that count towards an area. By default all do.

    Returns:
        Each pixel's label, which is 0 off the mask, and each label's area in pixels. The area of
        label 0 is 0.
    """
    count, found = cv2.connectedComponents(mask.astype(np.uint8))
    labels = np.asarray(found, dtype=np.intp)
    return labels, np.bincount(labels[mask if counted is None else counted], minlength=count)
