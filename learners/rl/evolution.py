"""An evolution strategy over a controller with no hidden layer."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import InputError, unknown
from trialtree.core.spaces import Array
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Controller

BIAS_FEATURE = 0.05
TRANSFER_WIDENING = 0.25
"""The share of the first generation's standard deviation that is added in a new world."""


class EvolutionSettings(Config):
    """The settings of the evolution strategy."""

    population: Annotated[int, Field(ge=16, le=65_536)] = 256
    """Trials in a generation. Each tries a controller of its own."""
    validating: Annotated[float, Field(gt=0, le=0.5)] = 0.125
    """The share of them that tries the generation's mean instead."""
    spread: PositiveFloat = 7.0
    """The standard deviation of the first generation's weights."""
    action_spreads: dict[str, PositiveFloat] = {}
    """Other standard deviations for the weights of these actions. Give a small one to an action
    that does harm when it is used at random."""
    saturation: PositiveFloat = 3.0
    """A normalised observation x becomes the feature tanh(saturation × x) / saturation."""
    stride: PositiveFloat = 2.0
    """The mean's learning rate, where 1 moves it to the middle of the better candidates."""
    memory: Fraction = 0.5
    """The share of its covariance that a generation hands on, so that luck cannot narrow it."""
    discount: Fraction = 0.997


class Evolution(Controller, Exportable):
    """Evolves a controller with no hidden layer, and keeps the best one that it has validated."""

    Settings = EvolutionSettings
    settings: EvolutionSettings

    def __init__(self, problem: Problem, settings: EvolutionSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        actions, features = len(self.action_space), len(self.observation_space) + 1
        self._weights_shape = actions, features
        size, population = actions * features, settings.population
        self._validators = max(int(settings.validating * population), 1)
        # The search distribution, and the best of its means so far.
        self._spreads = np.repeat(self._action_spreads(), features)
        self._mean, self._covariance = np.zeros(size), np.diag(self._spreads**2)
        self._best, self._best_return = np.zeros(size), np.array(-np.inf)
        # This generation, of which the first `_count` rows are filled.
        self._population, self._returns = np.zeros((population, size)), np.zeros(population)
        self._start_features, self._count = np.zeros((population, features)), np.array(0)
        self._lane_weights: Array | None = None
        """The controllers that are being tried, (size, lanes)."""

    @property
    def trained(self) -> bool:
        return bool(self._best_return > -np.inf or self._best.any())

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._lane_weights = None

    def act(self, observations: Array, explore: bool) -> Array:
        features = self._features(observations)
        if not explore:
            outputs = self._best.reshape(self._weights_shape) @ features
            return self.action_space.denormalise(np.tanh(outputs).T)
        if self._lane_weights is None:
            self._lane_weights = self._sample_candidates(len(observations))
            self._lane_start_features = np.abs(features.T)
            self._lane_returns, self._reward_weight = np.zeros(len(observations)), 1.0
        weights = self._lane_weights.reshape(*self._weights_shape, -1)
        outputs = np.einsum("afl,fl->al", weights, features)  # Actions, features, lanes.
        return self.action_space.denormalise(np.tanh(outputs).T)

    def graph(self, observations: Symbol) -> Symbol:
        weights = self._best.reshape(self._weights_shape).T
        normalised = observations.normalised(self.observation_space)
        saturation = self.settings.saturation
        features = (normalised * saturation).then("Tanh") / saturation
        outputs: Symbol = features @ weights[:-1] + BIAS_FEATURE * weights[-1]
        return outputs.then("Tanh").denormalised(self.action_space)

    def observe(self, transitions: Transitions) -> None:
        assert self._lane_weights is not None
        self._lane_returns[transitions.lanes] += self._reward_weight * transitions.rewards
        self._reward_weight *= self.settings.discount
        # Only when all have ended, or a generation would fill with those that failed soonest.
        if not (transitions.terminated | transitions.truncated).all():
            return
        taken = min(len(self._lane_returns), self.settings.population - int(self._count))
        rows = slice(self._count, self._count + taken)
        self._population[rows] = self._lane_weights.T[:taken]
        self._start_features[rows] = self._lane_start_features[:taken]
        self._returns[rows] = self._lane_returns[:taken]
        self._lane_weights = None
        self._count += taken
        if self._count == self.settings.population:
            self._update_distribution()

    def arrays(self) -> State:
        return {
            "mean": self._mean,
            "covariance": self._covariance,
            "best": self._best,
            "best_score": self._best_return,
            "tried": self._population,
            "scores": self._returns,
            "starts": self._start_features,
            "count": self._count,
        }

    def transfer(self, state: State) -> None:
        """Search widely again from the best controller, whose return means nothing here."""
        self.restore(state)
        self._mean[:] = self._best
        self._best_return[...] = -np.inf
        self._count[...] = 0
        self._covariance += np.diag((TRANSFER_WIDENING * self._spreads) ** 2)

    def _action_spreads(self) -> list[float]:
        spreads, names = self.settings.action_spreads, self.action_space.names
        for name in spreads.keys() - set(names):
            raise InputError(f"learner.action_spreads: {unknown('action', name, names)}")
        return [spreads.get(name, self.settings.spread) for name in names]

    def _features(self, observations: Array) -> Array:
        """(features, lanes), saturated so that a large error asks no more than can be given."""
        features = np.full((self._weights_shape[1], len(observations)), BIAS_FEATURE)
        normalised = self.observation_space.normalise(observations).T
        saturation = self.settings.saturation
        features[:-1] = np.tanh(saturation * normalised) / saturation
        return features

    def _sample_candidates(self, lanes: int) -> Array:
        """A column of weights for each lane. A generation's first trials validate its mean."""
        drawn = self.rng.multivariate_normal(self._mean, self._covariance, lanes, method="eigh")
        drawn[: max(self._validators - int(self._count), 0)] = self._mean
        return drawn.T.copy()

    def _update_distribution(self) -> None:
        settings, first = self.settings, self._validators
        validated = self._returns[:first].mean()
        if validated > self._best_return:
            self._best[:], self._best_return[...] = self._mean, validated
        # A baseline takes out what the start explains, or the best would be those with easy starts.
        starts, returns = self._start_features[first:], self._returns[first:]
        advantages = returns - starts @ np.linalg.lstsq(starts, returns)[0]
        # All above the average count. An elite of a few would favour the fast and reckless.
        weights = np.maximum(advantages, 0) + np.finfo(float).tiny
        weights /= weights.sum()
        steps = self._population[first:] - self._mean
        self._covariance += (1 - settings.memory) * (steps.T * weights @ steps - self._covariance)
        self._mean += settings.stride * weights @ steps
        self._count[...] = 0
