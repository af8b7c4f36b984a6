"""Close-ups: squares of a picture, enlarged or shrunk to one size, and masks within them."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.perception.masks import Mask
from trialtree.perception.taught.features import PATCH, Features, T, resized

SIDE = 9 * PATCH
"""A close-up's, in pixels."""
MARGIN = 1.6
"""A close-up's side, in lengths of what it shows."""
LAB_BINS = (16, 32, 32)


@dataclass(frozen=True)
class Window:
    """A square of a picture, in pixels, which may reach beyond its edges."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, mask: Mask, margin: float = MARGIN) -> Self:
        """The window that is centred on a mask, and `margin` times as long."""
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        side = max(round(margin * max(width, height)), PATCH)
        return cls(left + (width - side) // 2, top + (height - side) // 2, side)

    def cut(self, picture: NDArray[T]) -> NDArray[T]:
        """The close-up of a picture or a mask, shape (SIDE, SIDE, ...), 0 beyond the edges."""
        shift = np.array([[1, 0, -self.left], [0, 1, -self.top]], float)
        square = cv2.warpAffine(picture, shift, (self.side, self.side))
        return resized(cast(NDArray[T], square), SIDE, SIDE)

    def paste(self, values: Features, rows: int, columns: int) -> Features:
        """Turn a map over the close-up into one over the whole picture, which is 0 elsewhere."""
        shift = np.array([[1, 0, self.left], [0, 1, self.top]], float)
        square = resized(values, self.side, self.side)
        return cast(Features, cv2.warpAffine(square, shift, (columns, rows)))


def refined_logits(scores: Features, close_up: Image) -> Features:
    """Turn a blurred map of scores, 1 at its peak, into each pixel's log odds of the object.

    The scores are the prior. The likelihoods are histograms of the colours on and off the object in
    this very close-up, so that the mask ends where the colour does.
    """
    prior = 8 * (scores.clip(0, 1) - 0.45)
    lab = cv2.cvtColor(close_up, cv2.COLOR_BGR2Lab).astype(int) * LAB_BINS // 256
    bins = np.ravel_multi_index(tuple(np.moveaxis(lab, -1, 0)), LAB_BINS)

    def likelihood(weights: Features) -> Features:
        counts = np.bincount(bins.ravel(), weights.ravel(), np.prod(LAB_BINS)).reshape(LAB_BINS)
        return cast(
            Features,
            scipy.ndimage.gaussian_filter(counts, 0.6).ravel()[bins] / weights.sum() + 1e-4,
        )

    logits = prior
    for _ in range(2):
        ratio = likelihood(scipy.special.expit(logits)) / likelihood(scipy.special.expit(-logits))
        logits = prior + scipy.ndimage.gaussian_filter(np.log(ratio), 1)
    return cast(Features, logits.astype(np.float32))
