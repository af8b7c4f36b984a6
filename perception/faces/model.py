"""A trained model of facial expressions, which also says when its reading cannot be trusted."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from trialtree.core.errors import InputError
from trialtree.core.files import write_atomically
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import CROP_SIDE
from trialtree.perception.faces.emotions import EMOTIONS, Emotion, emotion_at, emotion_indices
from trialtree.perception.faces.estimators import ESTIMATORS, Estimator

FORMAT = "trialtree faces 1"
ADAPTED_FORMAT = "trialtree adapted faces 1"
"""The format of a `PretrainedReader`'s head."""
STORED_NAMES = {
    "mean": "mean",
    "weights": "weights",
    "bias": "bias",
    "axes": "axes",
    "rmse": "error",
    "max_residual": "strangest",
}
"""The name in a model file of each of the model's arrays."""
MIN_CONFIDENCE = 0.7
"""The min probability, given the model's error, that a confident reading's reaction is right."""
MAX_DRAWN_RESIDUAL = 0.35
"""The max residual of a mean face that counts as drawn, as a fraction of the shipped model's
`max_residual`. A mean of drawings has about 0.2, and a mean of photographs about 0.8."""
_QUANTILES = [NormalDist().inv_cdf((n + 0.5) / 12) for n in range(12)]
NORMAL_GRID = np.stack(np.meshgrid(_QUANTILES, _QUANTILES), axis=-1).reshape(-1, 2)
"""144 equally likely points of a two-dimensional standard normal distribution."""
REACTION_VALUES = np.array([emotion.reaction.value for emotion in EMOTIONS])


@dataclass(frozen=True, eq=False)
class FaceReading:
    """What a model makes of one face."""

    point: Array
    """Valence and arousal, each from −1 to 1."""
    confident: bool
    """Whether it can be trusted enough to reward or punish a robot."""

    @cached_property
    def emotion(self) -> Emotion:
        """The emotion whose region holds `point`."""
        return emotion_at(self.point)


@dataclass(frozen=True, eq=False)
class FaceModel:
    """A linear map from a face's features to valence and arousal, with a novelty detector.

    A face's residual is its distance from the principal subspace of the training faces. A large
    one means that the model has seen nothing like it.
    """

    name: str
    """The estimator's key in ESTIMATORS."""
    mean: Array
    """The training faces' mean features, of shape (features,)."""
    weights: Array
    """Shape (features, 2)."""
    bias: Array
    """The training faces' mean valence and arousal."""
    axes: Array
    """The training faces' principal axes, of shape (axes, features)."""
    rmse: Array
    """The cross-validated root mean square error, in valence and in arousal."""
    max_residual: Array
    """A scalar. The reading of a face with a larger residual is not confident."""
    from_camera: bool = False
    """Whether it was calibrated at a real camera."""

    @property
    def has_seen_photographs(self) -> bool:
        """Whether it was trained on real faces, and not only on the simulator's drawings."""
        if self.from_camera:
            return True
        # A folder does not say what kind its pictures are, but their mean face shows it.
        drawn = self.load(drawn_model(self.name))
        _, residual = drawn.estimate(self.mean)
        return bool(residual > MAX_DRAWN_RESIDUAL * drawn.max_residual)

    @cached_property
    def estimator(self) -> Estimator:
        """The feature extractor that it was trained with."""
        return ESTIMATORS[self.name]()

    def estimate(self, features: Array) -> tuple[Array, Array]:
        """Valence and arousal (..., 2), and residuals (...), of features (..., features)."""
        centred = features - self.mean
        unexplained = centred - centred @ self.axes.T @ self.axes
        points = np.clip(centred @ self.weights + self.bias, -1, 1)
        return points, np.linalg.norm(unexplained, axis=-1)

    def assess(self, point: Array, residual: float) -> FaceReading:
        """The reading for one result of `estimate`.

        It is confident if the face is of a known kind, and if Gaussian errors of the model's usual
        size would seldom change its reaction.
        """
        perturbed = REACTION_VALUES[emotion_indices(point + NORMAL_GRID * self.rmse)]
        confidence = np.mean(perturbed == emotion_at(point).reaction.value)
        confident = confidence >= MIN_CONFIDENCE and residual <= self.max_residual
        return FaceReading(point, bool(confident))

    def read(self, face: Image) -> FaceReading:
        """Read a crop from the detector, which is `Face.pixels`."""
        point, residual = self.estimate(self.estimator.features(face))
        return self.assess(point, float(residual))

    def save(self, path: Path) -> None:
        """Write it as a safetensors file, atomically."""
        arrays = {
            stored: np.array(getattr(self, field), np.float32, order="C")
            for field, stored in STORED_NAMES.items()
        }
        arrays["axes"] = arrays["axes"].astype(np.float16)  # They are most of the file.
        metadata = {"format": FORMAT, "estimator": self.name, "from_camera": str(self.from_camera)}
        write_atomically(path, safetensors.numpy.save(arrays, metadata))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote.

        Raises:
            InputError: If it is missing, damaged or of a newer format.
        """
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata() or {}
                arrays = {
                    field: file.get_tensor(stored).astype(np.float32)
                    for field, stored in STORED_NAMES.items()
                }
            if metadata["format"] != FORMAT:
                raise InputError(f"{path}: {metadata['format']!r} needs a newer Trialtree")
            from_camera = metadata.get("from_camera") == "True"
            model = cls(metadata["estimator"], **arrays, from_camera=from_camera)
            model.read(np.zeros((CROP_SIDE, CROP_SIDE), np.uint8))  # Its shapes must fit together.
        except (SafetensorError, OSError, KeyError, ValueError, IndexError):
            raise InputError(f"{path}: not a model that `trialtree faces` wrote") from None
        return model


def drawn_model(estimator: str) -> Path:
    """The file of the model that ships for the simulator's drawn faces. It reads no photograph."""
    return Path(__file__).with_name(f"drawn-{estimator}.safetensors")
