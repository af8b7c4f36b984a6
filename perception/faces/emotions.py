"""Nine emotions on Russell's plane of valence and arousal, and what each tells a robot."""

from enum import Enum, StrEnum

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array

NEUTRAL_RADIUS = 0.45
"""Ours. The paper calls a point at 0.49 happiness."""


class Reaction(Enum):
    """The paper's three groups of emotions. It gives no values, so these copy its rewards."""

    PLEASED = 0.5
    UNMOVED = -0.3
    DISPLEASED = -0.5


class Emotion(StrEnum):
    """Anticlockwise from pure pleasure, 45° apart, and then the centre."""

    JOY = "joy"
    HAPPINESS = "happiness"
    SURPRISE = "surprise"
    ANGER = "anger"
    DISPLEASURE = "displeasure"
    SADNESS = "sadness"
    SLEEPY = "sleepy"
    CALM = "calm"
    NEUTRAL = "neutral"

    @property
    def point(self) -> Array:
        angle = EMOTIONS.index(self) * np.pi / 4
        return np.zeros(2) if self is Emotion.NEUTRAL else np.array([np.cos(angle), np.sin(angle)])

    @property
    def reaction(self) -> Reaction:
        return (Reaction.PLEASED, Reaction.DISPLEASED, Reaction.UNMOVED)[EMOTIONS.index(self) // 3]

    @property
    def request(self) -> str:
        return f"Face the camera and show {self}: {HOW[self]}."


EMOTIONS = list(Emotion)
HOW = {
    Emotion.JOY: "a broad smile with closed lips",
    Emotion.HAPPINESS: "laugh",
    Emotion.SURPRISE: "eyes wide and mouth open",
    Emotion.ANGER: "glare and bare your teeth",
    Emotion.DISPLEASURE: "frown and pull your mouth down",
    Emotion.SADNESS: "pout and look down",
    Emotion.SLEEPY: "let your eyes close",
    Emotion.CALM: "eyes half closed and a faint smile",
    Emotion.NEUTRAL: "your resting face",
}


def emotion_numbers(points: Array) -> NDArray[np.intp]:
    """For each row of valence and arousal, its place in EMOTIONS."""
    valence, arousal = np.moveaxis(points, -1, 0)
    sector = np.rint(np.arctan2(arousal, valence) / (np.pi / 4)).astype(np.intp) % 8
    return np.where(np.hypot(valence, arousal) < NEUTRAL_RADIUS, 8, sector)


def emotion_at(point: Array) -> Emotion:
    return EMOTIONS[int(emotion_numbers(point))]
