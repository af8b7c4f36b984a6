"""Reading a stranger's reaction with a pretrained network, and adapting that to one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import scipy

from trialtree.core.files import write_atomically
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.emotions import Emotion, Reaction, emotion_at
from trialtree.perception.faces.estimators import Augmentation
from trialtree.perception.faces.expression_net import EXPRESSIONS, FEATURES, SIDE, ExpressionNet
from trialtree.perception.faces.model import ADAPTED_FORMAT, FaceReading
from trialtree.perception.faces.training import FaceSample, FaceScore, folds_by_person

EMOTION_OF = {
    "neutral": Emotion.NEUTRAL,
    "happy": Emotion.HAPPINESS,
    "sad": Emotion.SADNESS,
    "angry": Emotion.ANGER,
    "fearful": Emotion.ANGER,  # Its neighbour on the circumplex: unpleasant and excited.
    "disgusted": Emotion.DISPLEASURE,
    "surprised": Emotion.SURPRISE,
}
CLASS_EMOTIONS = [*(EMOTION_OF[name] for name in EXPRESSIONS), Emotion.SLEEPY]
"""The network's classes, and one for an unmoved face that is not at rest, which only adapting
can tell from neutral."""
CLASS_REACTIONS = np.array([[one.reaction is r for r in Reaction] for one in CLASS_EMOTIONS])
"""Shape (classes, reactions): whether each class counts as each reaction."""
HEAD_SHAPE = (FEATURES + 1, len(CLASS_EMOTIONS))
FRAMING = Augmentation(zoom=0.84, down=-0.07)
"""From the cascade's box to the taller one, with the chin, that the network was trained on."""
MIN_CONFIDENCE = 0.7
"""The min probability of a confident reading's reaction."""
MIN_NEUTRAL_CONFIDENCE = 0.5
"""The min probability for a neutral face, which gives no feedback and so can do less harm."""
SLEEPY_BIAS = -3
"""The last class begins as a less likely copy of neutral."""
VARIANTS = 10
"""The copies of each face, in other poses and lights, to which a reader is adapted."""
PRIOR_WEIGHT = 0.1
"""The L2 penalty, against the mean log-loss, on moving away from the pretrained head."""


@dataclass(frozen=True, eq=False)
class PretrainedReader:
    """A pretrained network's features, and a softmax head that may be one person's."""

    net: ExpressionNet
    head: Array
    """Like `ExpressionNet.head`, with a column for each of CLASS_EMOTIONS."""
    has_seen_photographs = True

    @classmethod
    def load(cls, head: Array | None = None) -> Self:
        """The reader for strangers, or the one with an adapted head.

        Raises:
            InputError: The network cannot be had.
        """
        net = ExpressionNet.load()
        if head is None:
            head = net.head[:, [*range(len(EXPRESSIONS)), EXPRESSIONS.index("neutral")]]
            head[-1, -1] += SLEEPY_BIAS
        return cls(net, head)

    def read(self, face: Image) -> FaceReading:
        """Read a crop from the detector, which is `Face.pixels`."""
        windows = [FRAMING._replace(mirrored=flag).window(face, SIDE) for flag in (False, True)]
        probabilities = scipy.special.softmax(self._features(windows).mean(axis=0) @ self.head)
        reactions = probabilities @ CLASS_REACTIONS
        likeliest = int((probabilities * CLASS_REACTIONS[:, reactions.argmax()]).argmax())
        emotion = CLASS_EMOTIONS[likeliest]
        needed = MIN_NEUTRAL_CONFIDENCE if emotion is Emotion.NEUTRAL else MIN_CONFIDENCE
        return FaceReading(emotion.point, bool(reactions.max() >= needed))

    def adapt(self, samples: Sequence[FaceSample]) -> tuple[Self, FaceScore]:
        """Fine-tune the head on one person's faces.

        Args:
            samples: Their faces, from two sittings or more, each given as a `person`.

        Returns:
            The adapted reader, and its score on sittings that were held out.
        """
        rng = np.random.default_rng(0)
        features = np.array(
            [self._features([_vary(one.face, rng) for _ in range(VARIANTS)]) for one in samples]
        )
        labels = np.array([_right_classes(emotion_at(one.point)) for one in samples])
        folds = folds_by_person(samples)
        others = {
            fold: self._fitted(features[folds != fold], labels[folds != fold])
            for fold in np.unique(folds)
        }
        readings = [others[fold].read(one.face) for fold, one in zip(folds, samples, strict=True)]
        return self._fitted(features, labels), FaceScore.of(readings, samples)

    def save(self, path: Path) -> None:
        """Write its head, which holds no picture, as a safetensors file, atomically."""
        arrays = {"head": np.array(self.head, np.float32, order="C")}
        write_atomically(path, safetensors.numpy.save(arrays, {"format": ADAPTED_FORMAT}))

    def _features(self, windows: Sequence[Image]) -> Array:
        """The network's, with a last one of 1 for the bias."""
        return np.pad(self.net.features(np.array(windows)), ((0, 0), (0, 1)), constant_values=1)

    def _fitted(self, features: Array, labels: Array) -> Self:
        """Maximise the probability that each face is in one of its right classes."""
        rows = features.reshape(-1, features.shape[-1])
        allowed = labels.repeat(VARIANTS, axis=0)

        def loss(flat: Array) -> tuple[float, Array]:
            change = flat.reshape(self.head.shape)
            logits = rows @ (self.head + change)
            right = np.where(allowed, logits, -np.inf)
            log_loss = scipy.special.logsumexp(logits, axis=1) - scipy.special.logsumexp(
                right, axis=1
            )
            errors = scipy.special.softmax(logits, axis=1) - scipy.special.softmax(right, axis=1)
            gradient = rows.T @ errors / len(rows) + PRIOR_WEIGHT * change
            return float(log_loss.mean() + PRIOR_WEIGHT / 2 * flat @ flat), gradient.ravel()

        found = scipy.optimize.minimize(loss, np.zeros(self.head.size), jac=True, method="L-BFGS-B")
        return type(self)(self.net, self.head + found.x.reshape(self.head.shape))


def _right_classes(emotion: Emotion) -> list[bool]:
    """Which classes give the same feedback as an emotion. Only neutral gives none at all."""
    resting = emotion is Emotion.NEUTRAL
    return [
        one.reaction is emotion.reaction and (one is Emotion.NEUTRAL) == resting
        for one in CLASS_EMOTIONS
    ]


def _vary(face: Image, rng: np.random.Generator) -> Image:
    """The network's input for a face in a slightly other pose, lit from a random side."""
    right, down, zoom, roll = rng.uniform(-1, 1, 4) * (0.03, 0.03, 0.05, 5)
    pose = Augmentation(right, FRAMING.down + down, FRAMING.zoom + zoom, roll, rng.random() < 0.5)
    v, u = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    shade = scipy.special.expit(
        rng.normal(0, 4) * u + rng.normal(0, 1.5) * v + rng.normal(0.5, 0.5)
    )
    ambient = rng.uniform(0.15, 1)
    light = rng.uniform(0.7, 1.4) * (ambient + (1 - ambient) * shade)
    lit = (pose.window(face, SIDE) / 255) ** np.exp(rng.normal(0, 0.25)) * light
    return np.asarray(np.clip(255 * lit, 0, 255), np.uint8)
