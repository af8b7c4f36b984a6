"""Two estimators of valence and arousal from a cropped face. Both are linear in their features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

import cv2
import numpy as np
import scipy

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import CROP_SCALE, CROP_SIDE

EstimatorName = Literal["gradients", "eigenfaces"]
WINDOW = 64
"""The side, in pixels, to which a face's box is scaled before its features are computed."""


class Augmentation(NamedTuple):
    """A small change to a face's pose. `right` and `down` are fractions of the face's width."""

    right: float = 0
    down: float = 0
    zoom: float = 1
    roll_deg: float = 0
    mirrored: bool = False

    def window(self, face: Image, side: int) -> Image:
        """The face's box in a crop from the detector, so changed, with `side` pixels a side."""
        centre = (CROP_SIDE - 1) / 2
        scale = self.zoom * side * CROP_SCALE / CROP_SIDE
        transform = cv2.getRotationMatrix2D((centre, centre), self.roll_deg, scale)
        transform[:, 2] += (side - 1) / 2 - centre + side * np.array([self.right, self.down])
        window = np.asarray(cv2.warpAffine(face, transform, (side, side)), np.uint8)
        return np.ascontiguousarray(window[:, ::-1]) if self.mirrored else window


UNCHANGED = Augmentation()


class Estimator(ABC):
    """Base of a feature extractor with its linear regression.

    A subclass writes `describe` and `solve`, and is named in ESTIMATORS.
    """

    augmentations: ClassVar[Sequence[Augmentation]] = (UNCHANGED,)
    """The copies of each face that it trains on. The first must be the unchanged face."""
    min_residual_limit: ClassVar[float] = 0.0
    """A floor for a model's `max_residual`: the residual of a known face in another seat and light,
    which pictures from one sitting cannot show."""

    @abstractmethod
    def describe(self, window: Image) -> Array:
        """The feature vector of a grey face of shape (WINDOW, WINDOW)."""

    @abstractmethod
    def solve(self, features: Array, points: Array) -> Array:
        """Fit the regression's weights, of shape (features, 2).

        Args:
            features: Shape (samples, features), with a mean of zero.
            points: Valence and arousal, of shape (samples, 2), with a mean of zero.
        """

    def features(self, face: Image, augmentation: Augmentation = UNCHANGED) -> Array:
        """The feature vector of a crop from the detector, after `augmentation`."""
        return self.describe(augmentation.window(face, WINDOW))


class Eigenfaces(Estimator):
    """The paper's estimator: principal component regression on histogram-equalised pixels."""

    COMPONENTS = 60

    def describe(self, window: Image) -> Array:
        # The slice leaves out the hair and the background beside the cheeks.
        return np.asarray(cv2.equalizeHist(window)[4:, 8:-8].ravel() / 255, np.float32)

    def solve(self, features: Array, points: Array) -> Array:
        axes = principal_axes(features, min(self.COMPONENTS, len(features) // 2))
        return np.asarray(axes.T @ scipy.linalg.lstsq(features @ axes.T, points)[0])


class Gradients(Estimator):
    """Ridge regression on histograms of oriented gradients (HOG), with data augmentation."""

    augmentations = (
        UNCHANGED,
        Augmentation(mirrored=True),
        Augmentation(right=0.02, down=0.025, zoom=1.05, roll_deg=4),
        Augmentation(right=-0.02, down=-0.025, zoom=1.05, roll_deg=4, mirrored=True),
        Augmentation(right=0.02, down=-0.025, zoom=0.95, roll_deg=-4),
        Augmentation(right=-0.02, down=0.025, zoom=0.95, roll_deg=-4, mirrored=True),
    )
    min_residual_limit = 2.8
    RIDGE = 10.0

    def __init__(self) -> None:
        # The sizes of the window, a block, a block's stride and a cell, and the number of bins.
        self._hog = cv2.HOGDescriptor((48, 56), (16, 16), (8, 4), (8, 8), 9)

    def describe(self, window: Image) -> Array:
        return np.asarray(self._hog.compute(window[8:, 8:-8].copy()))

    def solve(self, features: Array, points: Array) -> Array:
        samples, size = features.shape
        if samples < size:  # The dual form gives the same weights from a smaller system.
            gram = features @ features.T + self.RIDGE * np.eye(samples)
            return np.asarray(features.T @ scipy.linalg.solve(gram, points, assume_a="pos"))
        scatter = features.T @ features + self.RIDGE * np.eye(size)
        return np.asarray(scipy.linalg.solve(scatter, features.T @ points, assume_a="pos"))


ESTIMATORS: dict[str, type[Estimator]] = {"gradients": Gradients, "eigenfaces": Eigenfaces}


def principal_axes(centred: Array, count: int) -> Array:
    """Up to `count` principal axes, as unit rows, of zero-mean data of shape (samples, features).

    They come from the samples' Gram matrix, which is far smaller than the features' covariance
    (Turk and Pentland 1991). Axes with next to no variance are left out.
    """
    last = len(centred) - 1
    values, vectors = scipy.linalg.eigh(
        centred @ centred.T, subset_by_index=(last - count + 1, last)
    )
    kept = values > 1e-4 * values[-1]
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ centred)
