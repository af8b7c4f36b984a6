"""The bottle-flip paper's three policy gradient methods, which differ only in their estimator.

Each makes one trial at its policy and a batch of random probes around it. It estimates the
reward's gradient from those, and takes a step of fixed size along it.
"""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.learner import Proposer, State, Takes
from trialtree.learners.problem import Problem

ProbeCount = Annotated[int, Field(ge=1, le=1000)]
MAX_LOST = 3
"""After so many lost trials in a row, the policy is taken to lie where none can be completed."""


class GradientSettings(Config):
    """The settings of `weighted-sum` and `linear-regression`. A unit is each parameter's own."""

    probes: ProbeCount = 12
    """Trials around the policy before each step."""
    probe_size: PositiveFloat = 0.15
    """A probe moves each parameter by up to this many units. The paper gives no value."""
    step_size: PositiveFloat = 0.25
    """The length of every step, in units. The paper gives no value."""


class FiniteDifferenceSettings(GradientSettings):
    """The settings of `finite-difference`, for which the paper uses fewer probes."""

    probes: ProbeCount = 6


class GradientSearch(Proposer):
    """Gradient ascent on the reward, with steps of fixed size. A subclass writes `direction`."""

    TAKES = Takes.REWARD
    Settings = GradientSettings
    settings: GradientSettings

    def __init__(
        self, problem: Problem, settings: GradientSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        self._policy = problem.near(problem.origin, rng)
        self._policy_tried = False
        self._lost = 0
        """Trials lost since the last completed one."""
        self._last_seen = np.empty((0, len(problem.space)))
        """The point of the last completed trial in this world, as one row or none."""
        self._probe_radius = settings.probe_size * problem.unit
        self._best_reward = -np.inf
        self._starts = problem.starts
        """The starting points that are still to be tried. The first of all is the policy."""
        self._points = np.empty((0, len(problem.space)))
        """The batch so far: the policy's own trial, and then the probes."""
        self._rewards = np.empty(0)
        self._policy_trials = np.empty((0, 3))
        """The number, reward and success of each batch's first trial, for the report."""

    @abstractmethod
    def direction(self, offsets: Array, gains: Array) -> Array:
        """Estimate the reward's gradient, (parameters,). Only its direction is used.

        Args:
            offsets: Each probe less the batch's first trial, in units, (probes, parameters).
            gains: Each probe's reward less that trial's, (probes,).
        """

    def propose(self, context: Array, explore: bool) -> Array:
        if not explore:
            return self._policy
        if not self.problem.allows(self._policy):  # A run may be resumed within narrower limits.
            self._policy = self.problem.near(self._policy, self.rng)
        if len(self._starts) and self._policy_tried:
            return self.problem.near(self._starts[0], self.rng)
        if self._lost >= MAX_LOST and not len(self._last_seen):
            return self.problem.widen(self._policy, self._lost, self.rng)
        # If the policy's own trial is lost, the first probe takes its place.
        if not self._policy_tried:
            self._policy_tried = True
            return self._policy
        radius = self._probe_radius
        return self.problem.draw(lambda _: self._policy + self.rng.uniform(-radius, radius))

    def opinion(self) -> dict[str, Array]:
        return {"Policy": self._policy}

    def update(self, trial: Trial) -> None:
        assert trial.reward is not None
        point = self.problem.space.point(trial.parameters)
        is_best = trial.reward > self._best_reward
        self._best_reward = max(self._best_reward, trial.reward)
        self._lost = 0
        self._starts = self._starts[1:]
        # Another start, an earlier trial, or one of a search that widened after lost trials.
        max_offset = self._probe_radius + self.settings.step_size * self.problem.unit
        if (np.abs(point - self._policy) > max_offset).any():
            if not is_best:
                return
            self._begin_batch(point)
        if not len(self._rewards):
            row = trial.number, trial.reward, bool(trial.success)
            self._policy_trials = np.vstack([self._policy_trials, row])
        self._last_seen = point[None]
        self._points = np.vstack([self._points, point])
        self._rewards = np.append(self._rewards, trial.reward)
        self._policy_tried = True
        if len(self._rewards) > self.settings.probes:
            self._step()

    def update_lost(self, trial: Trial) -> None:
        self._lost += 1
        self._policy_tried = True
        self._starts = self._starts[1:]
        if self._lost == MAX_LOST and len(self._last_seen):
            self._policy = self._last_seen[0]

    def state(self) -> State:
        return {
            "policy": self._policy,
            "policy_tried": np.array([self._policy_tried]),
            "points": self._points,
            "rewards": self._rewards,
            "lost": np.array([self._lost]),
            "last_seen": self._last_seen,
            "best_reward": np.array([self._best_reward]),
            "starts": self._starts,
            "policy_trials": self._policy_trials,
        }

    def restore(self, state: State) -> None:
        self._policy = state["policy"]
        self._points = state["points"]
        self._rewards = state["rewards"]
        self._policy_tried = bool(state["policy_tried"][0])
        # Checkpoints of format 1 have none of these.
        self._lost = int(state.get("lost", [0])[0])
        self._last_seen = state.get("last_seen", self._points[-1:])
        self._best_reward = float(state.get("best_reward", [-np.inf])[0])
        self._starts = state.get("starts", self._points[:0])
        self._policy_trials = state.get("policy_trials", np.empty((0, 3)))

    def transfer(self, state: State) -> None:
        self._begin_batch(state["policy"])
        self._lost = 0
        self._last_seen = self._last_seen[:0]
        self._best_reward = -np.inf
        self._starts = self._starts[:0]

    def _step(self) -> None:
        """Move the policy by `step_size` along the gradient that the full batch estimates."""
        offsets = (self._points[1:] - self._points[0]) / self.problem.unit
        direction = self.direction(offsets, self._rewards[1:] - self._rewards[0])
        length = np.linalg.norm(direction)
        step = self.settings.step_size * direction / length if length else direction
        # From where the batch was tried: stored trials need not lie around the policy.
        self._begin_batch(self._points[0] + step * self.problem.unit)

    def _begin_batch(self, policy: Array) -> None:
        self._policy = self.problem.near(policy, self.rng)
        self._policy_tried = False
        self._points, self._rewards = self._points[:0], self._rewards[:0]


class FiniteDifference(GradientSearch):
    """The paper's baseline: the pseudo-inverse of the probes times their gains."""

    Settings = FiniteDifferenceSettings

    def direction(self, offsets: Array, gains: Array) -> Array:
        return np.linalg.pinv(offsets) @ gains


class WeightedSum(GradientSearch):
    """The paper's sum of the probes, each weighted by its gain."""

    def direction(self, offsets: Array, gains: Array) -> Array:
        return offsets.T @ gains


class LinearRegression(GradientSearch):
    """The paper's plane through the probes, whose intercept absorbs the first trial's noise."""

    def direction(self, offsets: Array, gains: Array) -> Array:
        return np.asarray(np.linalg.pinv(offsets - offsets.mean(axis=0)) @ (gains - gains.mean()))
