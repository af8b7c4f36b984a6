"""The base of the NumPy learners for continuous actions, whose networks are too small for torch."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Choice
from trialtree.learners.graph import Symbol
from trialtree.learners.learner import Actor, State, Takes, Transitions
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Floats, load_arrays, prefixed, unprefixed
from trialtree.learners.rl.mlp import Mlp
from trialtree.learners.rl.validation import PolicyValidation, ValidationSettings


class Controller(Actor):
    """An actor that works on observations and actions scaled to run from −1 to 1.

    A subclass writes `act`, `observe` and `arrays`, and gets `state` and `restore` from the last.
    """

    TAKES = Takes.REWARD

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        if not isinstance(problem.observations, Box) or isinstance(problem.space, Choice):
            raise InputError(f"{type(self).__name__} needs a task of continuous steps")
        self.observation_space, self.action_space = problem.observations, problem.space

    def normalise(self, observations: NDArray[Any]) -> Floats:
        """Observations as a network takes them: from −1 to 1, in single precision."""
        return self.observation_space.normalise(observations).astype(np.float32, order="C")

    @abstractmethod
    def arrays(self) -> State:
        """The arrays that hold its state. They are not copies: `restore` writes into them."""

    def state(self) -> State:
        return {name: array.copy() for name, array in self.arrays().items()}

    def restore(self, state: State) -> None:
        load_arrays(self.arrays(), state)


class NetworkSettings(ValidationSettings):
    """The scales are for new networks. Those from a checkpoint keep the ones they learned with."""

    observation_scale: PositiveFloat = 1.0
    """The networks see observations from minus to plus this. More than 1 suits a task that stays
    far inside its bounds, and needs high gains."""
    reward_scale: PositiveFloat = 1.0
    """Rewards are multiplied by this, since a network is slow to learn values in the thousands."""


class NetworkController(Controller):
    """A controller whose policy is one network, and which keeps the best that it has validated.

    A subclass calls `keep_best_of` when it is made, and writes `mean_actions`, `explore`, `learn`
    and `arrays`.

    Attributes:
        losses: The curves that the report draws. A subclass adds to them.
    """

    settings: NetworkSettings

    def __init__(self, problem: Problem, settings: NetworkSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        self.losses = LossCurves()
        self.observation_scale = settings.observation_scale
        self.reward_scale = settings.reward_scale
        self._running_returns = np.zeros(0)
        """The return so far in each lane."""
        self._returns: list[float] = []
        """Of the trials that have ended in this pass."""

    def keep_best_of(self, network: Mlp) -> None:
        """Name the network that is the policy."""
        self._latest = network
        self.validation = PolicyValidation(network.copy(), network.copy(), Mlp.load, self.settings)

    @property
    def kept(self) -> Mlp:
        """The network that an evaluation and an export use."""
        return self.validation.choose(self._latest)

    def normalise(self, observations: NDArray[Any]) -> Floats:
        return super().normalise(observations) * np.float32(self.observation_scale)

    def output_graph(self, observations: Symbol) -> Symbol:
        """The kept network's outputs as a graph, from observations in the problem's units."""
        normalised = observations.normalised(self.observation_space)
        return self.kept.graph(normalised * self.observation_scale)

    @abstractmethod
    def mean_actions(self, network: Mlp, observations: Floats) -> Floats:
        """μ(s) by the policy's network or a copy, from normalised observations, a row for each."""

    @abstractmethod
    def explore(self, observations: Floats) -> Array:
        """Exploring actions, scaled to ±1, from normalised observations."""

    @abstractmethod
    def learn(self, transitions: Transitions) -> None:
        """Take in a step, which may be one of a validation."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._running_returns, self._returns = np.zeros(0), []

    def act(self, observations: Array, explore: bool) -> Array:
        frozen = self.validation.under_test() if explore else self.kept
        normalised = self.normalise(observations)
        if frozen is None:
            return self.action_space.denormalise(self.explore(normalised))
        return self.action_space.denormalise(self.mean_actions(frozen, normalised).astype(float))

    def observe(self, transitions: Transitions) -> None:
        self.learn(transitions)
        lanes, ended = transitions.lanes, transitions.terminated | transitions.truncated
        if (missing := lanes.max() + 1 - len(self._running_returns)) > 0:
            self._running_returns = np.pad(self._running_returns, (0, missing))
        self._running_returns[lanes] += transitions.rewards
        if ended.any():
            self._returns += self._running_returns[lanes[ended]].tolist()
            self._running_returns[lanes[ended]] = 0
            if ended.all():
                self.schedule(partial(self._end_pass, self._returns))
                self._returns = []

    def state(self) -> State:
        validation = self.validation.state()
        validation["candidate"] = self.validation.candidate.weights.copy()
        validation["best"] = self.validation.best.weights.copy()
        scales = {"scales": np.array([self.observation_scale, self.reward_scale])}
        return super().state() | scales | prefixed("validation", validation) | self.losses.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self.losses.restore(state)
        self.validation.reset()
        # Format 1 has no scales, and only the latest policy.
        self.observation_scale, self.reward_scale = state.get("scales", np.ones(2)).tolist()
        if validation := unprefixed("validation", state):
            self.validation.restore(validation)
            self.validation.candidate.weights[:] = validation["candidate"]
            self.validation.best.weights[:] = validation["best"]

    def transfer(self, state: State) -> None:
        """Start from the policy that was kept. Its scores mean nothing in another world."""
        self.restore(state)
        self._latest.load(self.kept)
        self.validation.reset()

    def _end_pass(self, returns: list[float]) -> None:
        if self.trained:  # Until then there is nothing to validate.
            self.validation.record(returns, self._latest)
