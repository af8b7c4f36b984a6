"""Where a learner may look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Box:
    """Named numbers, each between two bounds."""

    names: tuple[str, ...]
    low: Array
    high: Array

    def __len__(self) -> int:
        return len(self.names)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.uniform(self.low, self.high, (count, len(self)))

    def label(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def point(self, labelled: dict[str, float]) -> Array:
        return np.array([labelled[name] for name in self.names])
