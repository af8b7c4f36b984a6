"""Judging success from a picture, after a few pictures that a person has labelled."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.taught.features import (
    Features,
    colour_features,
    dinov2,
    in_patches,
    require_bgr,
    unit,
)

PATCHES = 144
"""The region is resized to about so many patches."""
GRID = 3
"""Features are also pooled over GRID × GRID cells, since success may be a matter of where."""
MIN_EXAMPLES = 3
"""With fewer of either kind, the judge is always unsure."""
MAX_EXAMPLES = 150
"""It learns from the latest so many of each kind."""
MAX_REPLAYED = 100
MIN_CONFIDENCE = 0.8
NOISE = 0.1
"""The regulariser, relative to the features' variance."""
MIN_VARIANCE = 0.1
"""Is added to that of the predictions within a kind, which a few clear examples understate."""
MAX_NOVELTY = 1.5
"""A picture is strange if it is so many times as far from its nearest example as any example is."""
MIN_STRANGE_DISTANCE = 0.1

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of a picture's width and height."""
WHOLE: Region = (0, 0, 1, 1)


@dataclass(frozen=True)
class Judgement:
    """What a judge makes of one picture."""

    success: bool | None
    """None if it is unsure."""
    probability: float
    """That the picture shows a success."""
    doubt: str = ""
    """Why it is unsure."""

    def __str__(self) -> str:
        if self.success is None:
            return f"unsure, as {self.doubt}"
        return "a success" if self.success else "a failure"


@dataclass(frozen=True)
class Accuracy:
    """How a judge did on pictures that were later than all that it had learned from."""

    pictures: int
    unsure: int
    wrong: int
    balanced: float | None
    """The mean of its recalls of success and of failure, if it always had to answer. None until
    there has been a later picture of each kind."""

    def __str__(self) -> str:
        if not self.pictures:
            return f"It is not tested yet: label {MIN_EXAMPLES} of each kind, and then some more."
        right = self.pictures - self.unsure - self.wrong
        balanced = "" if self.balanced is None else f" Balanced accuracy {self.balanced:.2f}."
        return (
            f"Judged from earlier pictures alone: {right} right, {self.wrong} wrong and "
            f"{self.unsure} unsure.{balanced}"
        )


class SuccessJudge:
    """Tells success from failure by kernel ridge regression on pretrained features.

    Args:
        region: The part of each picture that it looks at.
    """

    def __init__(self, region: Region = WHOLE) -> None:
        self.region = region
        self._features: list[list[Array]] = []
        self._labels: list[bool] = []

    def add(self, image: Image, success: bool) -> None:
        """Learn from a BGR picture. Add pictures in the order in which they were taken."""
        self.add_described(self.describe(image), success)

    def add_described(self, features: list[Array], success: bool) -> None:
        """Like `add`, for what `describe` has returned, which takes nearly all of the time."""
        self._features.append(features)
        self._labels.append(bool(success))

    def judge(self, image: Image) -> Judgement:
        """Judge a BGR picture. It is unsure of a close call, and of a picture like no example."""
        return self._judge(self.describe(image), len(self._labels))

    def accuracy(self) -> Accuracy:
        """Judge each of the last 100 examples from those before it alone, and count."""
        labels = np.array(self._labels, bool)
        later = [i for i in range(len(labels))[-MAX_REPLAYED:] if _are_enough(labels[:i])]
        judgements = [self._judge(self._features[i], i) for i in later]
        truth = labels[later]
        sure = np.array([each.success is not None for each in judgements], bool)
        right = np.array([each.probability > 0.5 for each in judgements]) == truth
        both = truth.any() and not truth.all()
        balanced = float(right[truth].mean() + right[~truth].mean()) / 2 if both else None
        return Accuracy(len(later), int((~sure).sum()), int((sure & ~right).sum()), balanced)

    def describe(self, image: Image) -> list[Array]:
        """The features of a BGR picture's region: several vectors, each of which gives a kernel."""
        require_bgr(image)
        rows, columns, _ = image.shape
        left, top, right, bottom = np.multiply(self.region, (columns, rows, columns, rows))
        crop = image[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
        patches = in_patches(crop, PATCHES)[None]
        shapes, colours = unit(dinov2(patches)[0]), colour_features(patches)[0]
        return [
            unit(vector.ravel()).astype(float)
            for vector in (
                shapes.mean(axis=(0, 1)),
                shapes.max(axis=(0, 1)),
                _cells(shapes),
                _cells(colours),
            )
        ]

    def _judge(self, features: list[Array], count: int) -> Judgement:
        """Judge from the first `count` examples."""
        labels = np.array(self._labels[:count], bool)
        if not _are_enough(labels):
            return Judgement(None, 0.5, f"it needs {MIN_EXAMPLES} examples of each kind")
        kept = np.concatenate([np.flatnonzero(labels == kind)[-MAX_EXAMPLES:] for kind in (0, 1)])
        blocks = [
            np.array([*(self._features[index][block] for index in kept), vector])
            for block, vector in enumerate(features)
        ]
        probability = _probability(blocks, labels[kept])
        if _is_strange(blocks[0]):
            return Judgement(None, probability, "the picture is unlike all its examples")
        if max(probability, 1 - probability) < MIN_CONFIDENCE:
            return Judgement(None, probability, "it is a close call")
        return Judgement(probability > 0.5, probability)


def _cells(features: Features) -> Features:
    """Pool patches over a grid of soft cells, so that a small shift changes little."""
    down, across = (
        np.exp(
            -0.5 * (((np.arange(n) + 0.5) / n * GRID - 0.5 - np.arange(GRID)[:, None]) / 0.4) ** 2
        )
        for n in features.shape[:2]
    )
    return cast(Features, np.einsum("ar,bc,rcf->abf", down, across, features, optimize=True))


def _are_enough(labels: NDArray[np.bool_]) -> bool:
    return bool(min(labels.sum(), (~labels).sum()) >= MIN_EXAMPLES)


def _probability(blocks: list[Array], labels: NDArray[np.bool_]) -> float:
    """That the last row of the blocks is a success, given the labels of the others."""
    kernels = []
    for block in blocks:
        # Centred between the two kinds, so that the commoner one is not favoured.
        centred = block - (block[:-1][labels].mean(axis=0) + block[:-1][~labels].mean(axis=0)) / 2
        kernel = centred @ centred.T
        kernels.append(kernel / max(kernel.diagonal()[:-1].mean(), 1e-9))
    kernel = np.mean(kernels, axis=0) + 1
    targets = np.where(labels, 1.0, -1.0)
    inverse = np.linalg.inv(kernel[:-1, :-1] + NOISE * np.eye(len(labels)))
    weights = inverse @ targets
    # Each example's prediction from all the others shows how far predictions can be trusted.
    held_out = targets - weights / inverse.diagonal()
    low, high = held_out[~labels], held_out[labels]
    gap = max(high.mean() - low.mean(), 0)
    variance = (low.var(ddof=1) + high.var(ddof=1)) / 2 + MIN_VARIANCE * max(gap, 1) ** 2
    offset = kernel[-1, :-1] @ weights - (low.mean() + high.mean()) / 2
    return float(scipy.special.expit(gap * offset / variance))


def _is_strange(vectors: Array) -> bool:
    """Whether the last of some unit vectors is far from all the others."""
    distances = 1 - vectors @ vectors[:-1].T
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    return bool(nearest[-1] > max(MAX_NOVELTY * nearest[:-1].max(), MIN_STRANGE_DISTANCE))
