"""Training a face model, and scoring it by cross-validation."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.emotions import emotion_at
from trialtree.perception.faces.estimators import ESTIMATORS, principal_axes
from trialtree.perception.faces.model import FaceModel, FaceReading
from trialtree.perception.faces.readers import FaceReader

MAX_FOLDS = 10
MAX_AXES = 24
"""The max dimension of the subspace from which a face's residual is measured."""
MIN_FACES = 6
RESIDUAL_MARGIN = 1.1
"""A model's `max_residual` is this times the 99th percentile of the held-out faces' residuals."""


@dataclass(frozen=True, eq=False)
class FaceSample:
    """One labelled face."""

    face: Image
    """A crop from the detector, which is `Face.pixels`."""
    point: Array
    """Its true valence and arousal."""
    person: str
    """Whose face it is, or "" if that is unknown."""


@dataclass(frozen=True)
class FaceScore:
    """How well a model reads some labelled faces. Fractions are of all the faces."""

    images: int
    """The number of faces."""
    accuracy: float
    """The fraction that are read as the right emotion, of the nine."""
    rmse_valence: float
    rmse_arousal: float
    right_reaction: float
    """The fraction that are read confidently, and as the right reaction, of the three."""
    wrong_sign: float
    """The fraction that are read confidently, but as a reaction of the wrong sign."""
    unsure: float
    """The fraction that are not read confidently."""

    @classmethod
    def of(cls, readings: Sequence[FaceReading], samples: Sequence[FaceSample]) -> Self:
        """Compare each reading with the sample at the same index."""
        pairs = list(zip(readings, samples, strict=True))
        errors = np.array([reading.point - sample.point for reading, sample in pairs])
        rmse_valence, rmse_arousal = _rmse(errors).tolist()
        right_emotion = [reading.emotion is emotion_at(sample.point) for reading, sample in pairs]
        confident = np.array([reading.confident for reading in readings])
        read_value = np.array([reading.emotion.reaction.value for reading in readings])
        true_value = np.array([emotion_at(sample.point).reaction.value for sample in samples])
        return cls(
            images=len(pairs),
            accuracy=float(np.mean(right_emotion)),
            rmse_valence=rmse_valence,
            rmse_arousal=rmse_arousal,
            right_reaction=float(np.mean(confident & (read_value == true_value))),
            wrong_sign=float(np.mean(confident & (read_value * true_value < 0))),
            unsure=float(np.mean(~confident)),
        )


def score(model: FaceReader, samples: Sequence[FaceSample]) -> FaceScore:
    """How well `model` reads `samples`."""
    return FaceScore.of([model.read(sample.face) for sample in samples], samples)


def train(
    name: str, samples: Sequence[FaceSample], *, leave_one_out: bool = False
) -> tuple[FaceModel, FaceScore]:
    """Fit a model to all the samples, and cross-validate it.

    Args:
        name: The estimator's key in ESTIMATORS.
        samples: The labelled faces.
        leave_one_out: Hold out one picture at a time, as the paper does, and not whole people.

    Returns:
        The model, and its score on held-out faces.

    Raises:
        InputError: If there are too few faces, or people cannot be held out.
    """
    folds = np.arange(len(samples)) if leave_one_out else folds_by_person(samples)
    if len(samples) < MIN_FACES or len(samples) - np.bincount(folds).max() < MIN_FACES / 2:
        raise InputError(f"{len(samples)} faces are too few to train on and to test with")
    estimator = ESTIMATORS[name]()
    features = np.array(
        [
            [estimator.features(sample.face, change) for change in estimator.augmentations]
            for sample in samples
        ]
    )
    points = np.array([sample.point for sample in samples])
    estimates = np.empty_like(points)
    residuals = np.empty(len(points))
    for fold in np.unique(folds):
        held_out = folds == fold
        model = _fit(name, features[~held_out], points[~held_out])
        estimates[held_out], residuals[held_out] = model.estimate(features[held_out, 0])
    max_residual = RESIDUAL_MARGIN * np.quantile(residuals, 0.99)
    model = replace(
        _fit(name, features, points),
        rmse=_rmse(estimates - points),
        max_residual=np.array(max(max_residual, estimator.min_residual_limit)),
    )
    return model, FaceScore.of(list(map(model.assess, estimates, residuals)), samples)


def folds_by_person(samples: Sequence[FaceSample]) -> NDArray[np.intp]:
    """Each sample's fold, such that no person is in two."""
    names = [_normalised(sample.person) for sample in samples]
    if "" in names:
        raise InputError(
            f"the person in {names.count('')} of {len(names)} pictures is unknown, so none can be "
            "held out: a name such as 1.jpg or IMG_0001.jpg gives none. Begin each file's name "
            "with its person's, as in anna-1.jpg, or pass --leave-one-out"
        )
    if len(set(names)) == 1:
        raise InputError(
            f"all the faces are of one person, {samples[0].person!r}, so none can be held out. "
            "Begin each file's name with its person's, or pass --leave-one-out"
        )
    _, people = np.unique(names, return_inverse=True)
    return people % MAX_FOLDS


def _normalised(name: str) -> str:
    """A name that is the same however it is capitalised, spaced or, as on a Mac, decomposed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _fit(name: str, features: Array, points: Array) -> FaceModel:
    """A model that is always confident, from features of shape (faces, augmentations, size)."""
    faces, augmentations, size = features.shape
    mean = features.mean(axis=(0, 1))
    bias = points.mean(axis=0)
    centred = features - mean
    targets = (points - bias).repeat(augmentations, axis=0)
    weights = ESTIMATORS[name]().solve(centred.reshape(-1, size), targets)
    axes = principal_axes(centred[:, 0], min(MAX_AXES, faces // 2))
    return FaceModel(
        name, mean, weights, bias, axes, rmse=np.zeros(2), max_residual=np.array(np.inf)
    )


def _rmse(errors: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(errors), axis=0)))
