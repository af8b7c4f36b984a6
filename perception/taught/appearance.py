"""What a taught object looks like, and whether a close-up is like enough to be it."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.perception.taught.features import (
    COLOUR_SIZE,
    Features,
    resized,
    unit,
)
from trialtree.perception.taught.ridge import PatchClassifier

MIN_SCORE = 0.4
"""What a candidate needs after very many examples. Fewer examples give lower scores."""
SURE_SCORE = 0.7
"""Below it, a candidate may be only twice as far from the examples as they are from each other."""
REQUIRED_SIMILARITY_RANGE = (0.5, 0.82)
"""Bounds on that, since a few examples may by chance be very unlike, or almost one picture."""
COLOUR_SLACK = 0.2
RIVAL_SLACK = 0.1
ASSUMED_SIMILARITY, ASSUMED_COLOUR_SIMILARITY = 0.75, 0.95
"""Between two pictures of one object, if only one picture was marked."""


@dataclass(frozen=True)
class View:
    """The patches of a picture or a close-up."""

    features: Features
    cover: Features
    """The share of each patch that is on the object."""

    @classmethod
    def of(cls, features: Features, mask: Image) -> Self:
        """The view of these patches, given the object's mask of 0 and 255 at any size."""
        rows, columns, _ = features.shape
        return cls(features, resized(np.divide(mask, 255, dtype=np.float32), columns, rows))

    @property
    def on(self) -> Features:
        """The patches on the object. It may be smaller than one, so the threshold is relative."""
        return cast(Features, self.features[self.cover >= 0.5 * self.cover.max()])

    @property
    def off(self) -> Features:
        """The patches that are clear of the object."""
        return cast(Features, self.features[self.cover < 0.2 * self.cover.max()])

    @property
    def descriptor(self) -> Features:
        """The mean features of the object, as a unit vector."""
        return unit(np.tensordot(self.cover, self.features, 2))


class Appearance:
    """What was learned of one object.

    Args:
        wholes: The pictures in which it is marked.
        close_ups: For each of those, its close-ups.
        rivals: The close-ups of the other objects.

    Attributes:
        far: Scores the patches of a whole picture.
        near: Scores those of a close-up.
        min_score: What `accepts` needs.
    """

    def __init__(self, wholes: list[View], close_ups: list[list[View]], rivals: list[View]) -> None:
        own = [view for views in close_ups for view in views]
        self.far = _classifier(wholes, [])
        self.near = _classifier(own, rivals)
        self._descriptors = np.array([view.descriptor for view in own])
        self._rivals = [view.descriptor for view in rivals]
        similarity, colour_similarity = ASSUMED_SIMILARITY, ASSUMED_COLOUR_SIMILARITY
        if len(wholes) > 1:
            pictures = np.repeat(np.arange(len(wholes)), [len(views) for views in close_ups])
            similarity = _usual_similarity(self._descriptors, pictures)
            colour_similarity = _usual_similarity(_colours(self._descriptors), pictures)
        self.min_score = MIN_SCORE * len(wholes) / (len(wholes) + 0.5)
        self._min_similarity = np.clip(2 * similarity - 1, *REQUIRED_SIMILARITY_RANGE)
        self._min_colour_similarity = colour_similarity - COLOUR_SLACK

    def accepts(self, close_up: View, score: float) -> bool:
        """Whether a close-up shows the object, given the classifiers' score of about 0 to 1."""
        descriptor = close_up.descriptor
        similarity = (self._descriptors @ descriptor).max()
        colour_similarity = (_colours(self._descriptors) @ _colours(descriptor)).max()
        rival_similarity = max((rival @ descriptor for rival in self._rivals), default=0)
        return bool(
            score >= self.min_score
            and (score >= SURE_SCORE or similarity >= self._min_similarity)
            and colour_similarity >= self._min_colour_similarity
            and similarity >= rival_similarity - RIVAL_SLACK
        )


def _usual_similarity(vectors: Features, pictures: NDArray[np.intp]) -> float:
    """The median of each vector's similarity to the most similar that is from another picture."""
    apart = pictures[:, None] != pictures
    return float(np.median((vectors @ vectors.T).max(axis=1, where=apart, initial=0)))


def _classifier(views: list[View], rivals: list[View]) -> PatchClassifier:
    off = [view.off for view in views] + [view.on for view in rivals]
    return PatchClassifier(np.concatenate([view.on for view in views]), np.concatenate(off))


def _colours(descriptors: Features) -> Features:
    return unit(descriptors[..., -COLOUR_SIZE:])
