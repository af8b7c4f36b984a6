"""What DDPG and NAF share: a replay buffer, Ornstein-Uhlenbeck noise, and updates at each step."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trialtree.core.config import Fraction
from trialtree.core.spaces import Array
from trialtree.learners.learner import State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch, Count, Floats
from trialtree.learners.rl.controller import NetworkController, NetworkSettings
from trialtree.learners.rl.ring_buffer import RingBuffer


class OffPolicySettings(NetworkSettings):
    """The defaults are the bicycle paper's, and the warm-up is its program's."""

    discount: Fraction = 0.99
    learning_rate: PositiveFloat = 1e-3
    target_rate: Fraction = 0.001
    """τ, the share of the way that a target network moves in an update."""
    batch: Count = 64
    capacity: Annotated[int, Field(ge=1, le=20_000_000)] = 500_000
    """Of the replay buffer, in transitions."""
    warm_up: PositiveInt = 1000
    """Steps of random actions before the first update."""
    noise_pull: Fraction = 0.15
    """θ of the Ornstein-Uhlenbeck noise: the share of it that decays in a step."""
    noise_spread: NonNegativeFloat = 0.2
    """The standard deviation of the noise's increments, for actions from −1 to 1."""
    updates: Count = 1
    """After each step, however many lanes took it."""
    n_steps: Annotated[int, Field(ge=1, le=100)] = 1
    """The n of n-step returns."""
    huber_delta: PositiveFloat | None = None
    """Beyond this TD error, in scaled rewards, the loss grows linearly. Rare large errors, as at a
    fall, then do not drown the small ones. Without it, the loss is the squared error."""


class OffPolicy(NetworkController):
    """A deterministic policy that explores by added noise, and learns from a replay buffer.

    A subclass writes `mean_actions`, `update` and `arrays`.
    """

    settings: OffPolicySettings

    def __init__(self, problem: Problem, settings: OffPolicySettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        observations, actions = len(self.observation_space), len(self.action_space)
        self._replay = RingBuffer(settings.capacity, [observations, actions, 1, observations, 1])
        """Its fields are those of a `Batch`."""
        self._noise: Array | float = 0.0
        self._open = np.zeros((settings.n_steps - 1, 0), int)
        """For each lane, the numbers of its latest transitions, which have fewer than n steps."""

    @abstractmethod
    def update(self, batch: Batch) -> None:
        """Take one gradient step on normalised transitions, and move the target networks."""

    def loss_gradient(self, td_errors: Floats) -> Floats:
        """Note the TD errors' mean square, and return the loss's gradient with respect to each."""
        count, delta = len(td_errors), self.settings.huber_delta
        self.losses.add("Mean squared TD error", float(np.vdot(td_errors, td_errors)) / count)
        if delta is not None:
            td_errors = td_errors.clip(-delta, delta)
        return td_errors * np.float32(2 / count)

    @property
    def trained(self) -> bool:
        return self._replay.added >= self.settings.warm_up

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._noise = 0.0
        self._open[:] = -1

    def explore(self, observations: Floats) -> Array:
        settings, shape = self.settings, (len(observations), len(self.action_space))
        if not self.trained:
            return self.action_space.normalise(self.action_space.sample(self.rng, shape[0]))
        increment = self.rng.normal(0, settings.noise_spread, shape)
        self._noise = (1 - settings.noise_pull) * self._noise + increment
        return (self.mean_actions(self._latest, observations) + self._noise).clip(-1, 1)

    def learn(self, transitions: Transitions) -> None:
        settings = self.settings
        rows = np.column_stack(
            [
                self.normalise(transitions.observations),
                self.action_space.normalise(transitions.actions),
                transitions.rewards * self.reward_scale,
                self.normalise(transitions.next_observations),
                np.where(transitions.terminated, 0, settings.discount),
            ]
        )
        self._replay.add(rows)
        if settings.n_steps > 1:
            self._extend_returns(transitions)
        if self.trained:
            self.schedule(self._replay_batches)

    def state(self) -> State:
        return super().state() | {
            "added": np.array(self._replay.added),
            "replay": self._replay.filled(),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._replay.restore(state["replay"], int(state["added"]))

    def _replay_batches(self) -> None:
        for _ in range(self.settings.updates):
            self.update(Batch(*self._replay.sample(self.settings.batch, self.rng)))

    def _extend_returns(self, transitions: Transitions) -> None:
        """Append the step that was just stored to its lanes' last n − 1 transitions."""
        lanes, capacity, replay = transitions.lanes, self.settings.capacity, self._replay.rows
        _, _, reward, next_observation, discount = self._replay.columns
        if (missing := lanes.max() + 1 - self._open.shape[1]) > 0:
            self._open = np.pad(self._open, ((0, 0), (0, missing)), constant_values=-1)
        newest, earlier = self._replay.added + np.arange(-len(lanes), 0), self._open[:, lanes]
        stored = earlier >= self._replay.added - len(self._replay)
        rows, steps = earlier[stored] % capacity, replay[newest[stored.nonzero()[1]] % capacity]
        replay[rows, reward] += replay[rows, discount] * steps[:, reward]
        replay[rows, next_observation] = steps[:, next_observation]
        replay[rows, discount] *= steps[:, discount]
        ended = transitions.terminated | transitions.truncated
        self._open[:, lanes] = np.where(ended, -1, np.vstack([earlier[1:], newest]))
