"""A replay buffer of images, with multi-step returns and priorities (Schaul et al. 2016)."""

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
    """Consecutive steps of a trial: one more observation and label than actions and rewards."""

    observations: Sequence[NDArray[Any]]
    labels: Sequence[NDArray[Any]]
    """For each observation, which actions are unnecessary."""
    actions: Sequence[int]
    rewards: Sequence[float]
    terminated: bool
    """Whether it reached a true end, and was not only cut short."""


class PrioritisedReplay:
    """A ring buffer with a row for each observation.

    An episode's last observation has no action, but its labels still teach.

    Args:
        capacity: The number of rows.
        shape: The shape of an observation, whose values are bytes.
        actions: The number of labels that an observation has.
    """

    def __init__(self, capacity: int, shape: tuple[int, ...], actions: int) -> None:
        self.observations = np.zeros((capacity, *shape), np.uint8)
        self.labels = np.zeros((capacity, actions), np.float32)
        self.actions = np.zeros(capacity, np.int64)
        self.returns = np.zeros(capacity, np.float32)
        """The discounted sum of the next `n_steps` rewards."""
        self.n_steps = np.zeros(capacity, np.int64)
        """How far ahead the observation lies whose value completes the return. 0: no action."""
        self.discounts = np.zeros(capacity, np.float32)
        """The weight of that value. It is 0 where the episode terminated."""
        self.priorities = np.zeros(capacity)
        self.capacity = capacity
        self.added = 0
        """The rows ever added, overwritten ones too."""

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, episode: Episode, discount: float, n_steps: int) -> None:
        """Store an episode at the highest priority so far, with returns of up to `n_steps`."""
        length = len(episode.actions)
        max_priority = self.priorities[: len(self)].max(initial=1)
        for step, observation in enumerate(episode.observations):
            row, n = self.added % self.capacity, min(n_steps, length - step)
            reaches_end = episode.terminated and step + n == length
            self.observations[row] = observation
            self.labels[row] = episode.labels[step]
            self.actions[row] = episode.actions[step] if n else 0
            self.returns[row] = sum(discount**k * episode.rewards[step + k] for k in range(n))
            self.n_steps[row] = n
            self.discounts[row] = 0 if reaches_end else discount**n
            self.priorities[row] = max_priority
            self.added += 1

    def next_observations(self, rows: NDArray[np.intp]) -> NDArray[np.uint8]:
        """The observations whose values complete these rows' returns."""
        # They are newer than `rows`, so the ring never overwrites them first.
        return np.asarray(self.observations[(rows + self.n_steps[rows]) % self.capacity])

    def sample(
        self, count: int, alpha: float, beta: float, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], Array]:
        """Draw rows by stratified sampling, with probabilities in proportion to priority**alpha.

        Returns:
            The rows, and importance weights of at most 1. These undo the bias wholly at beta = 1.
        """
        masses = self.priorities[: len(self)] ** alpha
        edges = np.cumsum(masses)
        rows = np.searchsorted(edges, (np.arange(count) + rng.random(count)) * (edges[-1] / count))
        rows = np.minimum(rows, len(self) - 1)
        # Rows without an action are seldom drawn, and their weights would dwarf the others'.
        weights = np.where(self.n_steps[rows] > 0, masses[rows] ** -beta, 0)
        return rows, weights / (weights.max() or 1)

    def update_priorities(self, rows: NDArray[np.intp], errors: NDArray[Any]) -> None:
        """Make each row's priority its latest error."""
        self.priorities[rows] = np.maximum(errors, MIN_PRIORITY)

    def state(self) -> State:
        """The filled rows, with the observations compressed."""
        state = {name: array[: len(self)].copy() for name, array in self._columns().items()}
        packed = zlib.compress(self.observations[: len(self)].tobytes(), level=1)
        return state | {"seen": np.frombuffer(packed, np.uint8), "added": np.array(self.added)}

    def restore(self, state: State) -> None:
        """Take back what `state` gave. Raises InputError if the capacity does not fit it."""
        self.added = int(state["added"])
        if len(self) != len(state["actions"]):
            raise InputError("the run's replay has another capacity than these settings give")
        for name, array in self._columns().items():
            array[: len(self)] = state[name]
        filled = self.observations[: len(self)]
        unpacked = zlib.decompressobj().decompress(state["seen"].tobytes(), filled.size + 1)
        filled[:] = np.frombuffer(unpacked, np.uint8).reshape(filled.shape)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            "labels": self.labels,
            "actions": self.actions,
            "returns": self.returns,
            "ahead": self.n_steps,
            "discounts": self.discounts,
            "priorities": self.priorities,
        }
