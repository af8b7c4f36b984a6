"""Replay with multi-step returns and priorities (Schaul et al. 2016)."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.learners.learner import State

MIN_PRIORITY = 0.01


@dataclass(frozen=True)
class Episode:
    """It has one more observation and label than it has actions and rewards."""

    observations: Sequence[NDArray[Any]]
    labels: Sequence[NDArray[Any]]
    actions: Sequence[int]
    rewards: Sequence[float]
    terminated: bool


class Replay:
    """A ring of observations. An episode's last has no action, but its label still teaches."""

    def __init__(self, capacity: int, shape: tuple[int, ...], actions: int) -> None:
        self.observations = np.zeros((capacity, *shape), np.uint8)
        self.labels = np.zeros((capacity, actions), np.float32)
        self.actions = np.zeros(capacity, np.int64)
        self.returns = np.zeros(capacity, np.float32)
        self.ahead = np.zeros(capacity, np.int64)
        """How many steps on its return is completed by a value. 0 where there is no action."""
        self.discounts = np.zeros(capacity, np.float32)
        self.priorities = np.zeros(capacity)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.actions))

    def add(self, episode: Episode, discount: float, steps: int) -> None:
        length, highest = len(episode.actions), self.priorities[: len(self)].max(initial=1)
        for step, observation in enumerate(episode.observations):
            at, ahead = self.added % len(self.actions), min(steps, length - step)
            self.observations[at], self.labels[at] = observation, episode.labels[step]
            self.actions[at] = episode.actions[step] if ahead else 0
            self.returns[at] = sum(discount**n * episode.rewards[step + n] for n in range(ahead))
            ends = episode.terminated and step + ahead == length
            self.ahead[at], self.discounts[at] = ahead, 0 if ends else discount**ahead
            self.priorities[at] = highest
            self.added += 1

    def later(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """These are newer than `rows`, so the ring never overwrites them first."""
        return np.asarray((rows + self.ahead[rows]) % len(self.actions))

    def sample(
        self, count: int, alpha: float, beta: float, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], Array]:
        """Rows, with chances as priority**alpha, and weights that undo that by the power beta."""
        chances = self.priorities[: len(self)] ** alpha
        edges = np.cumsum(chances)
        rows = np.searchsorted(edges, (np.arange(count) + rng.random(count)) * (edges[-1] / count))
        rows = np.minimum(rows, len(self) - 1)
        # Rows without an action are seldom drawn, and their weights would dwarf the others'.
        weights = chances[rows] ** -beta * (self.ahead[rows] > 0)
        return rows, weights / (weights.max() or 1)

    def reprioritise(self, rows: NDArray[np.intp], errors: NDArray[Any]) -> None:
        self.priorities[rows] = np.maximum(errors, MIN_PRIORITY)

    def state(self) -> State:
        state = {name: array[: len(self)].copy() for name, array in self._columns().items()}
        packed = zlib.compress(self.observations[: len(self)].tobytes(), 1)
        return state | {"seen": np.frombuffer(packed, np.uint8), "added": np.array(self.added)}

    def restore(self, state: State) -> None:
        self.added = int(state["added"])
        if len(self) != len(state["actions"]):
            raise InputError("the run's replay has another capacity than these settings give")
        for name, array in self._columns().items():
            array[: len(self)] = state[name]
        seen = self.observations[: len(self)]
        unpacked = zlib.decompressobj().decompress(state["seen"].tobytes(), seen.size + 1)
        seen[:] = np.frombuffer(unpacked, np.uint8).reshape(seen.shape)

    def _columns(self) -> dict[str, NDArray[Any]]:
        names = ("labels", "actions", "returns", "ahead", "discounts", "priorities")
        return {name: getattr(self, name) for name in names}
