"""A trained estimator, which also knows when it is unsure."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open
from scipy import special

from trialtree.core.errors import InputError
from trialtree.core.files import write_atomically
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import SIDE
from trialtree.perception.faces.emotions import EMOTIONS, Emotion, emotion_at, emotion_numbers
from trialtree.perception.faces.estimators import ESTIMATORS, Estimator

FORMAT = "trialtree faces 1"
SURE = 0.7
MAX_DRAWN_STRANGENESS = 0.35
"""As a share of the shipped model's limit. A mean of drawings has 0.2, and of photographs 0.8."""
_QUANTILES = special.ndtri((np.arange(12) + 0.5) / 12)
ERRORS = np.stack(np.meshgrid(_QUANTILES, _QUANTILES), axis=-1).reshape(-1, 2)
"""Equally likely errors of a standard normal, in two dimensions."""
REACTIONS = np.array([emotion.reaction.value for emotion in EMOTIONS])


@dataclass(frozen=True, eq=False)
class Reading:
    point: Array
    """Valence and arousal."""
    sure: bool

    @property
    def emotion(self) -> Emotion:
        return emotion_at(self.point)


@dataclass(frozen=True, eq=False)
class FaceModel:
    name: str
    """The estimator's."""
    mean: Array
    weights: Array
    bias: Array
    axes: Array
    """Along which the faces that it knows differ."""
    error: Array
    """Root mean square, in valence and arousal, on faces that it was not fitted to."""
    strangest: Array
    """A face further than this from the span of the axes is of a kind that it does not know."""
    from_camera: bool = False
    """Whether it was calibrated at a real camera."""

    @property
    def has_seen_photographs(self) -> bool:
        """A folder does not say what its pictures are, but their mean face shows it."""
        if self.from_camera:
            return True
        drawn = self.load(drawn_model(self.name))
        return bool(drawn.estimate(self.mean)[1] > MAX_DRAWN_STRANGENESS * drawn.strangest)

    @cached_property
    def estimator(self) -> Estimator:
        return ESTIMATORS[self.name]()

    def estimate(self, features: Array) -> tuple[Array, Array]:
        """Points, and how strange each face is."""
        centred = features - self.mean
        unexplained = centred - centred @ self.axes.T @ self.axes
        points = np.clip(centred @ self.weights + self.bias, -1, 1)
        return points, np.linalg.norm(unexplained, axis=-1)

    def judge(self, point: Array, strangeness: float) -> Reading:
        """Sure if the face is of a known kind, and its usual errors leave the reaction the same."""
        others = REACTIONS[emotion_numbers(point + ERRORS * self.error)]
        agreed = np.mean(others == emotion_at(point).reaction.value)
        return Reading(point, bool(agreed >= SURE and strangeness <= self.strangest))

    def read(self, face: Image) -> Reading:
        point, strangeness = self.estimate(self.estimator.features(face))
        return self.judge(point, float(strangeness))

    def save(self, path: Path) -> None:
        arrays = {f.name: np.array(getattr(self, f.name), np.float32, order="C") for f in ARRAYS}
        arrays["axes"] = arrays["axes"].astype(np.float16)
        metadata = {"format": FORMAT, "estimator": self.name, "from_camera": str(self.from_camera)}
        write_atomically(path, safetensors.numpy.save(arrays, metadata))

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                arrays = {f.name: file.get_tensor(f.name).astype(np.float32) for f in ARRAYS}
            if metadata["format"] != FORMAT:
                raise InputError(f"{path}: {metadata['format']!r} needs a newer Trialtree")
            from_camera = metadata.get("from_camera") == "True"
            model = cls(metadata["estimator"], **arrays, from_camera=from_camera)
            model.read(np.zeros((SIDE, SIDE), np.uint8))  # Its sizes must fit together.
        except (SafetensorError, OSError, KeyError, ValueError, IndexError):
            raise InputError(f"{path}: not a model that `trialtree faces` wrote") from None
        return model


ARRAYS = fields(FaceModel)[1:-1]


def drawn_model(estimator: str) -> Path:
    """The model that ships for the simulator's drawn faces. It knows no photograph."""
    return Path(__file__).with_name(f"drawn-{estimator}.safetensors")
