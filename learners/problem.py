"""All that a learner is told about its task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box
from trialtree.learners.objective import Objective

MOST_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Problem:
    space: Box
    """The parameters of a trial, or the action of a step."""
    feasible: Callable[[Array], bool] = lambda point: True
    """Whether the robot would accept this point of the space."""
    start: Array | None = None
    """Where a local search begins. The middle of the space, if not given."""
    scale: Array | None = None
    """What counts as one unit of change in each parameter. A tenth of its range, if not given."""
    measurements: tuple[str, ...] = ()
    """The names that every completed trial has a value for."""
    objective: Objective | None = None
    """How the reward follows from the measurements, where it does."""
    observations: Box | None = None
    """What an act / observe learner sees before each step."""

    @property
    def origin(self) -> Array:
        return (self.space.low + self.space.high) / 2 if self.start is None else self.start

    @property
    def unit(self) -> Array:
        return (self.space.high - self.space.low) / 10 if self.scale is None else self.scale

    def allows(self, point: Array) -> bool:
        inside = ((self.space.low <= point) & (point <= self.space.high)).all()
        return bool(inside) and self.feasible(point)

    def draw(self, candidate: Callable[[int], Array]) -> Array:
        """The first of candidate(0), candidate(1)... that is allowed."""
        for attempt in range(MOST_DRAWS):
            if self.allows(point := candidate(attempt)):
                return point
        raise InputError(f"the robot's limits refused {MOST_DRAWS} choices in a row; check the rig")

    def near(self, point: Array, rng: np.random.Generator) -> Array:
        """The point itself if it is allowed, or else an allowed one as close as chance finds."""
        return self.draw(lambda attempt: rng.normal(point, self.unit * 0.02 * attempt**0.5))
