"""An evolution strategy over a controller with no hidden layer."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config, Share
from trialtree.core.spaces import Array
from trialtree.learners.learner import State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Controller

SATURATION, CONSTANT = 3.0, 0.05
TRANSFER_WIDENING = 0.25


class EvolutionSettings(Config):
    population: Annotated[int, Field(ge=16, le=65_536)] = 256
    """Trials in a generation. Each tries a controller of its own."""
    validating: Annotated[float, Field(gt=0, le=0.5)] = 0.125
    """The share of them that tries the generation's mean instead."""
    spread: PositiveFloat = 7.0
    """Of the first generation's weights."""
    stride: PositiveFloat = 2.0
    """How far the mean moves, where 1 is to the middle of the better candidates."""
    memory: Share = 0.5
    """How much of its spread a generation hands on, so that luck cannot narrow it too soon."""
    discount: Share = 0.997


class Evolution(Controller):
    """Evolves a controller with no hidden layer, and keeps the best one that it has validated."""

    Settings = EvolutionSettings
    settings: EvolutionSettings

    def __init__(self, problem: Problem, settings: EvolutionSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        self._shape = len(self.does), len(self.sees) + 1
        size, population = self._shape[0] * self._shape[1], settings.population
        self._validators = max(int(settings.validating * population), 1)
        self._mean, self._covariance = np.zeros(size), settings.spread**2 * np.eye(size)
        self._best, self._best_score = np.zeros(size), np.array(-np.inf)
        self._tried, self._scores = np.zeros((population, size)), np.zeros(population)
        self._starts, self._count = np.zeros((population, self._shape[1])), np.array(0)
        self._trying: Array | None = None

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._trying = None

    def act(self, observations: Array, explore: bool) -> Array:
        # Saturated, so that a large error asks no more than the machine can give.
        features = np.full((self._shape[1], len(observations)), CONSTANT)
        features[:-1] = np.tanh(SATURATION * self.sees.normalise(observations).T) / SATURATION
        if not explore:
            return self.does.denormalise(np.tanh(self._best.reshape(self._shape) @ features).T)
        if self._trying is None:
            self._trying, self._first = self._candidates(len(observations)), np.abs(features.T)
            self._returns, self._worth = np.zeros(len(observations)), 1.0
        weights = self._trying.reshape(*self._shape, -1)
        return self.does.denormalise(np.tanh(np.einsum("afl,fl->al", weights, features)).T)

    def observe(self, transitions: Transitions) -> None:
        assert self._trying is not None
        self._returns[transitions.lanes] += self._worth * transitions.rewards
        self._worth *= self.settings.discount
        # Only when all have ended, or a generation would fill with those that failed soonest.
        if not (transitions.terminated | transitions.truncated).all():
            return
        taken = min(len(self._returns), self.settings.population - int(self._count))
        rows = slice(self._count, self._count + taken)
        self._tried[rows], self._starts[rows] = self._trying.T[:taken], self._first[:taken]
        self._scores[rows], self._trying = self._returns[:taken], None
        self._count += taken
        if self._count == self.settings.population:
            self._breed()

    def arrays(self) -> State:
        names = ("mean", "covariance", "best", "best_score", "tried", "scores", "starts", "count")
        return {name: getattr(self, f"_{name}") for name in names}

    def transfer(self, state: State) -> None:
        """Scores from another world mean nothing here, and the search must widen again."""
        self.restore(state)
        self._mean[:], self._best_score[...], self._count[...] = self._best, -np.inf, 0
        self._covariance += (TRANSFER_WIDENING * self.settings.spread) ** 2 * np.eye(
            len(self._mean)
        )

    def _candidates(self, lanes: int) -> Array:
        """A column for each lane."""
        drawn = self.rng.multivariate_normal(self._mean, self._covariance, lanes, method="eigh")
        drawn[: max(self._validators - int(self._count), 0)] = self._mean
        return drawn.T.copy()

    def _breed(self) -> None:
        settings, first = self.settings, self._validators
        if (validated := self._scores[:first].mean()) > self._best_score:
            self._best[:], self._best_score[...] = self._mean, validated
        # Less what the start explains, or the best would be those that had it easiest.
        starts, scores = self._starts[first:], self._scores[first:]
        merits = scores - starts @ np.linalg.lstsq(starts, scores)[0]
        # All above the average count. An elite of a few would favour the fast and reckless.
        weights = np.maximum(merits, 0) + np.finfo(float).tiny
        weights, steps = weights / weights.sum(), self._tried[first:] - self._mean
        self._covariance += (1 - settings.memory) * (steps.T * weights @ steps - self._covariance)
        self._mean += settings.stride * weights @ steps
        self._count[...] = 0
