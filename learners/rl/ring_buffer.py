"""The storage of the replay buffers whose transitions are rows of numbers."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from trialtree.core.errors import InputError
from trialtree.learners.rl.common import Floats


class RingBuffer:
    """The latest rows that were added, in single precision.

    Args:
        capacity: In rows.
        widths: How many numbers each field of a row has.

    Attributes:
        rows: (capacity, sum of widths). The row that was added n-th is at n % capacity.
        columns: Where each field lies in a row.
        added: How many rows were ever added, overwritten ones too.
    """

    def __init__(self, capacity: int, widths: Sequence[int]) -> None:
        self.rows = np.zeros((capacity, sum(widths)), np.float32)
        self.columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.rows))

    def add(self, rows: np.ndarray) -> None:
        """Store rows of shape (count, sum of widths), over the oldest if it is full."""
        self.rows[np.arange(self.added, self.added + len(rows)) % len(self.rows)] = rows
        self.added += len(rows)

    def sample(self, count: int, rng: np.random.Generator) -> list[Floats]:
        """Draw rows uniformly, with replacement, and return each field as (count, its width)."""
        rows = self.rows[rng.integers(len(self), size=count)]
        return [rows[:, columns] for columns in self.columns]

    def filled(self) -> Floats:
        """A copy of the rows in use, for a checkpoint."""
        return self.rows[: len(self)].copy()

    def restore(self, filled: Floats, added: int) -> None:
        """Take back `filled` and `added`. Raises InputError if their sizes do not fit."""
        if filled.shape != self.rows[:added].shape:
            raise InputError("the run's replay has another capacity or n_steps than these settings")
        self.rows[:added], self.added = filled, added
