"""Gathering quick writes into fewer transactions."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Batch(Generic[T]):
    """Writes each item as it is added, unless the last write ended under `seconds` ago.

    Such an item waits for the next write, so its owner must `flush` at the end.

    Args:
        write: Stores a list of items, all or nothing.
        seconds: With 0, no item waits.
    """

    def __init__(self, write: Callable[[list[T]], object], seconds: float) -> None:
        self._write, self._seconds = write, seconds
        self._waiting: list[T] = []
        self._due = 0.0

    def add(self, item: T) -> None:
        """Write an item, now or with the next."""
        self._waiting.append(item)
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        """Write the items that wait. If that raises, they go on waiting."""
        if self._waiting:
            self._write(self._waiting)
            self._waiting, self._due = [], time.monotonic() + self._seconds
