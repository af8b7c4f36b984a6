"""Two ways from a cut-out face to valence and arousal. Both are linear in their features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal

import cv2
import numpy as np
from scipy import linalg

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import MARGIN, SIDE

EstimatorName = Literal["gradients", "eigenfaces"]
WINDOW = 64
Nudge = tuple[float, float, float, float, bool]
"""Right and down as shares of the face, a zoom, a roll in degrees, and whether it is mirrored."""
AS_IT_IS: Nudge = (0, 0, 1, 0, False)


class Estimator(ABC):
    views: ClassVar[Sequence[Nudge]] = (AS_IT_IS,)
    """Those of each face that it trains on."""
    usual_strangeness: ClassVar[float] = 0.0
    """How strange a known face becomes in another seat and light, which one sitting cannot show."""

    @abstractmethod
    def describe(self, window: Image) -> Array: ...

    @abstractmethod
    def solve(self, features: Array, points: Array) -> Array:
        """Weights from centred features to centred points."""

    def features(self, face: Image, nudge: Nudge = AS_IT_IS) -> Array:
        right, down, zoom, roll, mirrored = nudge
        middle = (SIDE - 1) / 2
        turn = cv2.getRotationMatrix2D((middle, middle), roll, zoom * WINDOW * MARGIN / SIDE)
        turn[:, 2] += (WINDOW - 1) / 2 - middle + WINDOW * np.array([right, down])
        window = np.asarray(cv2.warpAffine(face, turn, (WINDOW, WINDOW)), np.uint8)
        return self.describe(np.ascontiguousarray(window[:, ::-1]) if mirrored else window)


class Eigenfaces(Estimator):
    """The paper's: principal components of the pixels, then least squares."""

    COMPONENTS = 60

    def describe(self, window: Image) -> Array:
        return np.asarray(cv2.equalizeHist(window)[4:, 8:-8].ravel() / 255, np.float32)

    def solve(self, features: Array, points: Array) -> Array:
        axes = principal_axes(features, min(self.COMPONENTS, len(features) // 2))
        return np.asarray(axes.T @ linalg.lstsq(features @ axes.T, points)[0])


class Gradients(Estimator):
    """Ridge regression on histograms of gradients, trained on nudged and mirrored copies."""

    views = (
        AS_IT_IS,
        (0, 0, 1, 0, True),
        (0.02, 0.025, 1.05, 4, False),
        (-0.02, -0.025, 1.05, 4, True),
        (0.02, -0.025, 0.95, -4, False),
        (-0.02, 0.025, 0.95, -4, True),
    )
    usual_strangeness = 2.8
    RIDGE = 10.0

    def __init__(self) -> None:
        self._histograms = cv2.HOGDescriptor((48, 56), (16, 16), (8, 4), (8, 8), 9)

    def describe(self, window: Image) -> Array:
        return np.asarray(self._histograms.compute(window[8:, 8:-8].copy()))

    def solve(self, features: Array, points: Array) -> Array:
        count, size = features.shape
        if count < size:  # The same weights, from the smaller of two systems.
            gram = features @ features.T + self.RIDGE * np.eye(count)
            return np.asarray(features.T @ linalg.solve(gram, points, assume_a="pos"))
        scatter = features.T @ features + self.RIDGE * np.eye(size)
        return np.asarray(linalg.solve(scatter, features.T @ points, assume_a="pos"))


ESTIMATORS: dict[str, type[Estimator]] = {"gradients": Gradients, "eigenfaces": Eigenfaces}


def principal_axes(centred: Array, count: int) -> Array:
    """Rows of unit length, from the products of the samples (Turk and Pentland 1991)."""
    last = len(centred) - 1
    values, mixes = linalg.eigh(centred @ centred.T, subset_by_index=(last - count + 1, last))
    real = values > 1e-4 * values[-1]
    return np.asarray((mixes[:, real] / np.sqrt(values[real])).T @ centred)
