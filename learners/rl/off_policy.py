"""What DDPG and NAF share: a replay, Ornstein-Uhlenbeck noise, and an update for each step."""

from abc import abstractmethod
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trialtree.core.config import Config, Share
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.learners.learner import State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Controller, Count, Floats


class OffPolicySettings(Config):
    """The defaults are the bicycle paper's, and the warm-up is its program's."""

    discount: Share = 0.99
    learning_rate: PositiveFloat = 1e-3
    target_rate: Share = 0.001
    batch: Count = 64
    capacity: Annotated[int, Field(ge=1, le=20_000_000)] = 500_000
    warm_up: PositiveInt = 1000
    """Steps of random actions before the first update."""
    noise_pull: Share = 0.15
    noise_spread: NonNegativeFloat = 0.2
    updates: Count = 1
    """After each step, however many lanes took it."""


class Batch(NamedTuple):
    seen: Floats
    actions: Floats
    rewards: Floats
    after: Floats
    discounts: Floats
    """Zero at a true end, but not at a time limit."""


class OffPolicy(Controller):
    settings: OffPolicySettings

    def __init__(self, problem: Problem, settings: OffPolicySettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        ends = np.cumsum([len(self.sees), len(self.does), 1, len(self.sees), 1]).tolist()
        self._columns = [slice(*pair) for pair in zip([0, *ends], ends, strict=False)]
        self._replay, self._added = np.zeros((settings.capacity, ends[-1]), np.float32), np.array(0)
        self._noise: Array | float = 0.0

    @abstractmethod
    def policy(self, seen: Floats) -> Floats: ...

    @abstractmethod
    def update(self, batch: Batch) -> None: ...

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._noise = 0.0

    def act(self, observations: Array, explore: bool) -> Array:
        settings = self.settings
        if explore and self._added < settings.warm_up:
            return self.does.sample(self.rng, len(observations))
        actions = self.policy(self.seen(observations)).astype(float)
        if explore:
            kick = self.rng.normal(0, settings.noise_spread, actions.shape)
            self._noise = (1 - settings.noise_pull) * self._noise + kick
            actions = (actions + self._noise).clip(-1, 1)
        return self.does.denormalise(actions)

    def observe(self, transitions: Transitions) -> None:
        settings, count = self.settings, len(transitions.lanes)
        self._replay[(self._added + np.arange(count)) % settings.capacity] = np.column_stack(
            [
                self.seen(transitions.observations),
                self.does.normalise(transitions.actions),
                transitions.rewards,
                self.seen(transitions.next_observations),
                settings.discount * ~transitions.terminated,
            ]
        )
        self._added += count
        for _ in range(settings.updates * bool(self._added >= settings.warm_up)):
            rows = self._replay[self.rng.integers(self._held, size=settings.batch)]
            self.update(Batch(*(rows[:, columns] for columns in self._columns)))

    def state(self) -> State:
        return super().state() | {
            "added": self._added.copy(),
            "replay": self._replay[: self._held].copy(),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._added[...] = state["added"]
        if len(state["replay"]) != self._held:
            raise InputError("the run's replay has another capacity than these settings give")
        self._replay[: self._held] = state["replay"]

    @property
    def _held(self) -> int:
        return min(int(self._added), self.settings.capacity)
