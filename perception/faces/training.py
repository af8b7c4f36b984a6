"""Fitting a face model, and measuring it on faces that it has not met."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.estimators import ESTIMATORS, principal_axes
from trialtree.perception.faces.model import FaceModel, Reading

FOLDS, AXES, MIN_FACES = 10, 24, 6
STRANGENESS_ALLOWED = 1.1
"""Times that of the strangest 1% of the faces that were held out."""


@dataclass(frozen=True, eq=False)
class Sample:
    face: Image
    point: Array
    person: str
    """Empty if unknown."""


@dataclass(frozen=True)
class Score:
    images: int
    accuracy: float
    """The share that get their own emotion, of the nine."""
    rmse_valence: float
    rmse_arousal: float
    right_reaction: float
    wrong_sign: float
    """The share that it is sure of, and would reward when it should punish or the reverse."""
    unsure: float

    @classmethod
    def of(cls, readings: Sequence[Reading], samples: Sequence[Sample]) -> "Score":
        truths = [Reading(sample.point, sure=True) for sample in samples]
        pairs = list(zip(readings, truths, strict=True))
        valence, arousal = _rmse([read.point - true.point for read, true in pairs]).tolist()
        sure = np.array([read.sure for read in readings])
        read, true = np.transpose([[r.emotion.reaction.value for r in pair] for pair in pairs])
        return cls(
            len(pairs),
            float(np.mean([read.emotion is true.emotion for read, true in pairs])),
            valence,
            arousal,
            float(np.mean(sure & (read == true))),
            float(np.mean(sure & (read * true < 0))),
            float(np.mean(~sure)),
        )


def score(model: FaceModel, samples: Sequence[Sample]) -> Score:
    return Score.of([model.read(sample.face) for sample in samples], samples)


def train(name: str, samples: Sequence[Sample], one_out: bool = False) -> tuple[FaceModel, Score]:
    """Fitted to all, and scored with each person held out, or with `one_out` each picture."""
    names = [_comparable(sample.person) for sample in samples]
    if "" in names and not one_out:
        raise InputError(
            f"the person in {names.count('')} of {len(names)} pictures is unknown, so none can be "
            "held out: a name such as 1.jpg or IMG_0001.jpg gives none. Begin each file's name "
            "with its person's, as in anna-1.jpg, or pass --leave-one-out"
        )
    people = np.unique(names, return_inverse=True)[1]
    folds = np.arange(len(samples)) if one_out else people % FOLDS
    if not folds.any():
        raise InputError(
            f"all the faces are of one person, {samples[0].person!r}, so none can be held out. "
            "Begin each file's name with its person's, or pass --leave-one-out"
        )
    if len(samples) - np.bincount(folds).max() < MIN_FACES / 2 or len(samples) < MIN_FACES:
        raise InputError(f"{len(samples)} faces are too few to train on and to test with")
    estimator = ESTIMATORS[name]()
    features = np.array([[estimator.features(s.face, v) for v in estimator.views] for s in samples])
    points = np.array([sample.point for sample in samples])
    estimates, strangeness = np.empty_like(points), np.empty(len(points))
    for fold in np.unique(folds):
        held = folds == fold
        model = _fit(name, features[~held], points[~held])
        estimates[held], strangeness[held] = model.estimate(features[held, 0])
    strangest = STRANGENESS_ALLOWED * np.quantile(strangeness, 0.99)
    model = replace(
        _fit(name, features, points),
        error=_rmse(estimates - points),
        strangest=np.array(max(strangest, estimator.usual_strangeness)),
    )
    return model, Score.of(list(map(model.judge, estimates, strangeness)), samples)


def _comparable(name: str) -> str:
    """The same however it is capitalised, spaced or, as on a Mac, decomposed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _fit(name: str, features: Array, points: Array) -> FaceModel:
    """`features` has a row for each face and each view of it."""
    faces, views, size = features.shape
    mean, bias = features.mean(axis=(0, 1)), points.mean(axis=0)
    centred = features - mean
    weights = ESTIMATORS[name]().solve(centred.reshape(-1, size), (points - bias).repeat(views, 0))
    axes = principal_axes(centred[:, 0], min(AXES, faces // 2))
    return FaceModel(name, mean, weights, bias, axes, np.zeros(2), np.array(np.inf))


def _rmse(errors: Sequence[Array] | Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(errors), axis=0)))
