"""The ball-throw paper's learner.

A network is trained to predict a trial's success from its parameters and context. Each trial takes
the best of a million random candidates by that prediction.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import nn

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.scaling import Scaling
from trialtree.learners.episodic.success_net.screening import screen
from trialtree.learners.learner import Predictor, State, Takes
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem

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
        widths = (len(problem.space) + len(problem.context), *settings.hidden)
        layers: list[nn.Module] = []
        with seeded_torch(rng):
            for inputs, outputs in pairwise(widths):
                layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs)]
                layers += [nn.ReLU(), nn.Dropout(settings.dropout)]
            self.network = nn.Sequential(*layers, nn.Linear(widths[-1], 1)).eval()
            """Gives a logit. The sigmoid is in the loss and in `chances`."""
        self._optimiser = torch.optim.Adam(self.network.parameters(), settings.learning_rate)
        self._scaling = Scaling(problem.space, problem.context)
        self._inputs = np.empty((0, widths[0]))
        self._successes = np.empty(0)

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
        logits = screen(self.network, candidates, self._scaling.context.normalise(context))
        return self.problem.best(candidates, self._scaling.space, logits, self.rng)

    def update(self, trial: Trial) -> None:
        self._inputs = np.vstack([self._inputs, self._scaling.of(trial)])
        self._successes = np.append(self._successes, bool(trial.success))
        self.network.train()
        with seeded_torch(self.rng):
            for _ in range(self.settings.steps):
                # With replacement, so that batch norm has a batch even after a single trial.
                rows = self.rng.integers(len(self._successes), size=self.settings.batch)
                logits = self.network(_tensor(self._inputs[rows]))[:, 0]
                targets = _tensor(self._successes[rows])
                self._optimiser.zero_grad()
                loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
                torch.autograd.backward(loss)
                self._optimiser.step()
        self.network.eval()

    def update_lost(self, trial: Trial) -> None:
        """Count a lost trial as a failure, or the network would choose the same again."""
        self.update(replace(trial, success=False))

    def success_probabilities(self, points: Array, context: Array) -> Array:
        with torch.inference_mode():
            logits = self.network(_tensor(self._scaling.inputs(points, context)))
        return np.asarray(torch.sigmoid(logits)[:, 0].numpy(), dtype=float)

    def state(self) -> State:
        trials = {"inputs": self._inputs, "successes": self._successes}
        return training_state(self.network, self._optimiser) | self._scaling.state() | trials

    def restore(self, state: State) -> None:
        restore_training(self.network, self._optimiser, state)
        self._scaling = self._scaling.restored(state)
        self._inputs = state["inputs"]
        self._successes = state["successes"]


def _tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32)
