"""Nine emotions on Russell's circumplex, and the feedback that each gives a robot.

A point on the circumplex is (valence, arousal): how pleasant and how excited, each from −1 to 1.
"""

from enum import Enum, StrEnum

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array

SECTORS = 8
SECTOR_ANGLE = 2 * np.pi / SECTORS
NEUTRAL_RADIUS = 0.45
"""Points nearer than this to the origin are neutral. The paper calls a point at 0.49 happiness."""


class Reaction(Enum):
    """The paper's three groups of emotions, with the feedback value of each.

    The paper gives no values, so these copy its rewards.
    """

    PLEASED = 0.5
    UNMOVED = -0.3
    DISPLEASED = -0.5


class Emotion(StrEnum):
    """Eight emotions, 45° apart and anticlockwise from pure pleasure, and neutral at the centre."""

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
        """Its valence and arousal: on the unit circle, or the origin for neutral."""
        if self is Emotion.NEUTRAL:
            return np.zeros(2)
        angle = EMOTIONS.index(self) * SECTOR_ANGLE
        return np.array([np.cos(angle), np.sin(angle)])

    @property
    def reaction(self) -> Reaction:
        """The group that it belongs to, which gives its value as feedback."""
        if self in (Emotion.JOY, Emotion.HAPPINESS, Emotion.SURPRISE):
            return Reaction.PLEASED
        if self in (Emotion.ANGER, Emotion.DISPLEASURE, Emotion.SADNESS):
            return Reaction.DISPLEASED
        return Reaction.UNMOVED

    @property
    def prompt(self) -> str:
        """The words that ask a person to show it."""
        return f"Face the camera and show {self}: {INSTRUCTIONS[self]}."


EMOTIONS = list(Emotion)
INSTRUCTIONS = {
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


def emotion_indices(points: Array) -> NDArray[np.intp]:
    """The index in EMOTIONS of each point, for points of shape (..., 2)."""
    valence, arousal = points[..., 0], points[..., 1]
    sector = np.rint(np.arctan2(arousal, valence) / SECTOR_ANGLE).astype(np.intp) % SECTORS
    neutral = np.hypot(valence, arousal) < NEUTRAL_RADIUS
    return np.where(neutral, EMOTIONS.index(Emotion.NEUTRAL), sector)


def emotion_at(point: Array) -> Emotion:
    """The emotion whose region holds this valence and arousal."""
    return EMOTIONS[int(emotion_indices(point))]
