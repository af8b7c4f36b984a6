"""The ball-throw paper's learner.

A network is trained to predict a trial's success from its parameters and context. Each trial takes
the best of a million random candidates by that prediction.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.scaling import Scaling
from trialtree.learners.learner import Predictor, State, Takes
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.problem import Problem

if TYPE_CHECKING:
    from trialtree.learners.episodic.success_net.network import SuccessNetwork

Width = Annotated[int, Field(ge=1, le=4096)]


class SuccessNetSettings(Config):
    """The settings of `success-net`. Only `candidates` and `dropout` are given by the paper."""

    candidates: Annotated[int, Field(ge=1, le=10**7)] = 1_000_000
    """Random candidates that are scored before each trial."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The probability with which a hidden unit is dropped in training."""
    hidden: tuple[Width, Width, Width] = (64, 128, 64)
    """The widths of the three hidden layers."""
    steps: Annotated[int, Field(ge=1, le=10_000)] = 8
    """Gradient steps after each trial."""
    batch: Annotated[int, Field(ge=2, le=65_536)] = 64
    """The trials in each step's minibatch."""
    learning_rate: PositiveFloat = 0.003
    """Adam's step size."""


class SuccessNet(Predictor):
    """The paper's network, which predicts success and screens a million random candidates."""

    TAKES = Takes.CONTEXT | Takes.SUCCESS
    Settings = SuccessNetSettings
    settings: SuccessNetSettings

    def __init__(
        self, problem: Problem, settings: SuccessNetSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        self._seed = int(rng.integers(2**63))
        self.losses = LossCurves()
        self._scaling = Scaling(problem.space, problem.context)
        self._inputs = np.empty((0, len(problem.space) + len(problem.context)))
        self._successes = np.empty(0)

    @cached_property
    def network(self) -> "SuccessNetwork":
        """The classifier. It is made on first use, so that checking a task needs no torch."""
        from trialtree.learners.episodic.success_net.network import SuccessNetwork

        return SuccessNetwork(self._inputs.shape[1], self.settings, self._seed)

    def propose(self, context: Array, explore: bool) -> Array:
        starts = () if self.problem.start is None else self.problem.starts
        if explore and len(self._successes) < len(starts):
            return self.problem.near(starts[len(self._successes)], self.rng)
        if not len(self._successes):
            return self.problem.random_point(self.rng)
        low, high = np.array(self._scaling.bounds(self.problem.space), np.float32)
        candidates = self.rng.random((self.settings.candidates, len(low)), np.float32)
        candidates *= high - low
        candidates += low
        logits = self.network.screen(candidates, self._scaling.context.normalise(context))
        return self.problem.best(candidates, self._scaling.space, logits, self.rng)

    def update(self, trial: Trial) -> None:
        self._inputs = np.vstack([self._inputs, self._scaling.of(trial)])
        self._successes = np.append(self._successes, bool(trial.success))
        self.losses.add(
            "Cross-entropy", self.network.train(self._inputs, self._successes, self.rng)
        )

    def update_lost(self, trial: Trial) -> None:
        """Count a lost trial as a failure, or the network would choose the same again."""
        self.update(replace(trial, success=False))

    def success_probabilities(self, points: Array, context: Array) -> Array:
        return self.network.probabilities(self._scaling.inputs(points, context))

    def state(self) -> State:
        trials = {"inputs": self._inputs, "successes": self._successes}
        return self.network.state() | self.losses.state() | self._scaling.state() | trials

    def restore(self, state: State) -> None:
        self.network.restore(state)
        self.losses.restore(state)
        self._scaling = self._scaling.restored(state)
        self._inputs = state["inputs"]
        self._successes = state["successes"]
