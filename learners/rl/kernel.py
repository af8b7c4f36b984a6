"""Choosing from a picture by kernel regression on its edges, from rewards that may be wrong.

It assumes that one action is right for each picture, and that a reward above zero speaks for the
action taken and one below zero against it. So a success also says that the others were wrong. Each
refit is a few rounds of expectation-maximisation: a trial's label is what its own reward says,
weighed against what all the other trials predict for its picture. A trainer's feedback
counts for as much as the other rewards, or else those predictions, show that it can be trusted.
"""

from typing import Annotated, Any

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Pictures
from trialtree.learners.learner import State, Takes, Transitions
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.trust import Coached, TrainerModel

GRID = (32, 6)
"""The rows and columns of cells over which edges are pooled."""
DIRECTIONS = 4
"""The orientations of an edge that are told apart. It does not matter which side is darker."""
EM_ROUNDS = 4
REFIT_GROWTH = 0.03
"""It refits once the data have grown by this share."""
EXPLORATION_TEMPERATURE = 0.5
"""It explores by drawing from the softmax of the log-probabilities over this."""
MAX_PROBES = 30
SURELY_HONEST = 0.995
"""With feedback alone it acts at random, until the trainer is this surely honest or MAX_PROBES
reactions are in. Otherwise it would learn to please a contrary trainer, and never find out."""
DARK_LEVEL = 20
"""Added to a pixel's bytes before their logarithm, so that noise in shadows makes no edges."""
LOG_BRIGHTNESS = np.log(np.arange(256, dtype=np.float32) + DARK_LEVEL)
HALF_EDGE = 0.05
"""The squared gradient at which an edge counts half."""


class KernelSettings(Config):
    """The settings of the kernel ridge regression."""

    reach: PositiveFloat = 1.0
    """The Gaussian kernel's squared width, over the mean squared distance between pictures."""
    ridge: PositiveFloat = 0.1
    """The regularisation that is added to the kernel matrix's diagonal."""
    reward_unit: PositiveFloat = 0.15
    """A reward of this size makes the action taken e times as likely to be the right one."""
    sharpness: PositiveFloat = 6.0
    """The factor from the regression's outputs to logits."""
    capacity: Annotated[int, Field(ge=10, le=5000)] = 1000
    """How many of the latest trials it keeps."""


class KernelChoice(Coached):
    """Kernel regression on a picture's edges, which tolerates wrong rewards."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = KernelSettings
    settings: KernelSettings
    _edges: NDArray[np.float32]
    _evidence: Array
    """For each trial and action, the log-likelihood by its reward that this action was right."""
    _feedback: Array
    """For each trial, a trainer's feedback under the action taken, and zeros under the others."""
    _weights: Array
    """The dual coefficients of the trials that were fitted. Later ones wait for the next refit."""

    def __init__(self, problem: Problem, settings: KernelSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Pictures)):
            raise InputError("kernel needs a task that shows pictures and offers a choice")
        self._options = len(problem.space.options)
        self._latest = np.empty(0, np.uint8), np.empty(0, np.float32)
        """The last pictures and their features, since a step asks for them several times."""
        self._trainer, self._losses = TrainerModel(), LossCurves()
        self.restore(
            {
                "edges": np.empty((0, GRID[0] * GRID[1] * DIRECTIONS), np.float32),
                "evidence": np.empty((0, self._options)),
                "weights": np.empty((0, self._options)),
                "width": np.ones(()),
            }
        )

    @property
    def trust(self) -> float:
        return self._trainer.trust

    def appraise(self, observations: NDArray[Any]) -> tuple[Array, None]:
        """Each action's probability of being the right one."""
        fitted = self._edges[: len(self._weights)]
        distances = _squared_distances(self._features(observations), fitted)
        outputs = np.exp(-distances / self._width) @ self._weights
        return scipy.special.softmax(self.settings.sharpness * outputs, axis=1), None

    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        probabilities, _ = self.appraise(observations)
        self.last_appraisal = {"Chance of being right": probabilities}
        if explore and self._is_probing():
            return self.problem.space.sample(self.rng, len(observations))
        temperature = EXPLORATION_TEMPERATURE if explore else 0.0
        noise = temperature * self.rng.gumbel(size=probabilities.shape)
        return np.asarray((np.log(probabilities) + noise).argmax(axis=1)[:, None], dtype=float)

    def observe(self, transitions: Transitions) -> None:
        taken = np.eye(self._options)[transitions.actions[:, 0].astype(int)]
        rewards, feedback = transitions.split_rewards()
        if feedback.any():
            self._judge_trainer(transitions)
        evidence = taken * rewards[:, None] / self.settings.reward_unit
        self._edges = np.vstack([self._edges, self._features(transitions.observations)])
        self._evidence = np.vstack([self._evidence, evidence])
        self._feedback = np.vstack([self._feedback, taken * feedback[:, None]])
        if len(self._edges) > max(len(self._weights) * (1 + REFIT_GROWTH), 1):
            self._refit()

    def state(self) -> State:
        return {
            "edges": self._edges,
            "evidence": self._evidence,
            "weights": self._weights,
            "width": np.asarray(self._width),
            "feedback": self._feedback,
            "trainer": self._trainer.log_likelihood,
            **self._losses.state(),
        }

    def restore(self, state: State) -> None:
        self._edges, self._evidence = state["edges"], state["evidence"]
        self._weights, self._width = state["weights"], float(state["width"])
        # The first release's checkpoints lack these.
        self._feedback = state.get("feedback", np.zeros_like(self._evidence))
        self._trainer.log_likelihood = state.get("trainer", TrainerModel().log_likelihood)
        self._losses.restore(state)

    def _features(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        if not np.array_equal(pictures, self._latest[0]):
            self._latest = pictures.copy(), edge_features(pictures)
        return self._latest[1]

    def _refit(self) -> None:
        settings = self.settings
        self._edges = self._edges[-settings.capacity :]
        self._evidence = self._evidence[-settings.capacity :]
        self._feedback = self._feedback[-settings.capacity :]
        distances = _squared_distances(self._edges, self._edges)
        self._width = settings.reach * float(distances.mean()) + 1e-9
        kernel = np.exp(-distances / self._width) + settings.ridge * np.eye(len(distances))
        inverse = scipy.linalg.inv(kernel, assume_a="pos", check_finite=False)
        logits = np.zeros_like(self._evidence)
        evidence = self._evidence + self._trainer.evidence(self._feedback)
        for _ in range(EM_ROUNDS):
            labels = scipy.special.softmax(evidence + logits, axis=1)
            targets = labels - 1 / self._options
            self._weights = inverse @ targets
            # Each trial's leave-one-out prediction, in closed form.
            logits = settings.sharpness * (targets - self._weights / np.diag(inverse)[:, None])
        cross_entropy = -(labels * scipy.special.log_softmax(logits, axis=1)).sum(axis=1).mean()
        self._losses.add("Leave-one-out cross-entropy", float(cross_entropy))

    def _is_probing(self) -> bool:
        if len(self._evidence) >= MAX_PROBES or self._evidence.any():
            return False
        return self._trainer.probability_honest < SURELY_HONEST

    def _judge_trainer(self, transitions: Transitions) -> None:
        """Check new feedback against the other reward, or else against what it had predicted."""
        rewards, feedback = transitions.split_rewards()
        right = np.where(rewards != 0, rewards > 0, 1 / self._options)
        if not (rewards.all() or self._is_probing()):
            predicted, _ = self.appraise(transitions.observations)
            taken = np.take_along_axis(predicted, transitions.actions.astype(int), axis=1)
            right = np.where(rewards != 0, right, taken[:, 0])
        self._trainer.update(feedback[feedback != 0] > 0, right[feedback != 0])


def edge_features(pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A row for each picture: the amount of edge of each direction in each cell of `GRID`."""
    return np.array([_edge_histograms(picture) for picture in pictures])


def _edge_histograms(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    brightness = cv2.LUT(np.ascontiguousarray(picture), LOG_BRIGHTNESS)
    smooth = cv2.GaussianBlur(brightness, (0, 0), sigmaX=1)
    across, down = cv2.Sobel(smooth, -1, dx=1, dy=0), cv2.Sobel(smooth, -1, dx=0, dy=1)
    # The cosine and sine of twice the gradient's angle, times its square, summed over the colours.
    colours = np.ones((1, picture.shape[2]), np.float32)
    cosine = cv2.transform(across * across - down * down, colours)
    sine = cv2.transform(across * down, 2 * colours)
    # Any clear edge counts the same, so that colours and light matter little.
    # Not cv2.magnitude, whose last bit depends on where the arrays lie in memory.
    scale = np.sqrt(cosine * cosine + sine * sine) + HALF_EDGE
    cosine, sine = cosine / scale, sine / scale
    planes = np.maximum(cv2.merge([cosine, -sine, -cosine, sine]), 0)
    cells = cv2.resize(planes, GRID[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cells.ravel(), np.float32)


def _squared_distances(first: NDArray[np.float32], second: NDArray[np.float32]) -> Array:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.asarray(np.maximum(squares - 2 * first @ second.T, 0), float)
