"""Where a learner may look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import LimitError

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Box:
    """Named numbers, each between two bounds."""

    names: tuple[str, ...]
    low: Array
    high: Array

    @staticmethod
    def between(**bounds: tuple[float, float]) -> "Box":
        low, high = np.array(list(bounds.values()), dtype=float).reshape(-1, 2).T
        return Box(tuple(bounds), low, high)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def middle(self) -> Array:
        middle = (self.low + self.high) / 2
        middle.flags.writeable = False
        return middle

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """Which parameters can vary. One with equal bounds is held at that value."""
        return self.low < self.high

    @cached_property
    def _half(self) -> Array:
        return (self.high - self.low) / 2

    @cached_property
    def _divisor(self) -> Array:
        return np.where(self._half > 0, self._half, 1)

    def contains(self, point: Array) -> bool:
        return bool(((self.low <= point) & (point <= self.high)).all())

    def snap(self, points: Array) -> Array:
        """The nearest points of the box, for one point or for rows of them."""
        return np.clip(points, self.low, self.high)

    def require(self, point: Array) -> None:
        """Raise LimitError, naming the number at fault, unless the point is inside."""
        if point.shape != self.low.shape:
            raise LimitError(f"it needs {len(self)} numbers, not {point.size}")
        for name, low, value, high in zip(self.names, self.low, point, self.high, strict=True):
            if not low <= value <= high:
                raise LimitError(f"{name} cannot go to {value:g}, outside {low:g} to {high:g}")

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.uniform(self.low, self.high, (count, len(self)))

    def normalise(self, points: Array) -> Array:
        """With each number running from −1 to 1. One whose bounds are equal becomes 0."""
        return (points - self.middle) / self._divisor

    def denormalise(self, points: Array) -> Array:
        return self.middle + points * self._half

    def label(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def point(self, labelled: dict[str, float]) -> Array:
        return np.array([labelled[name] for name in self.names])


@dataclass(frozen=True, eq=False)
class Choice(Box):
    """One number, which says which of several options is taken."""

    options: tuple[str, ...]

    @classmethod
    def of(cls, name: str, options: tuple[str, ...]) -> "Choice":
        return cls((name,), np.zeros(1), np.full(1, len(options) - 1.0), options)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(len(self.options), size=(count, 1)).astype(float)


@dataclass(frozen=True)
class Masks:
    """A stack of pictures whose pixels are classes, with 0 for the background."""

    shape: tuple[int, int, int]
    classes: int


@dataclass(frozen=True)
class Pictures:
    """Rows, columns and colours, each a byte."""

    shape: tuple[int, int, int]
