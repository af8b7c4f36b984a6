"""All that a learner is told about its task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Masks, Pictures
from trialtree.learners.objective import Objective

MOST_DRAWS = 10_000
RANKS_TRIED = 1000
NOTHING = Box((), np.empty(0), np.empty(0))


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
    context: Box = NOTHING
    """What is given before a trial and not chosen, such as where the goal is."""
    observations: Box | Masks | Pictures | None = None
    """What an act / observe learner sees before each step."""

    @property
    def origin(self) -> Array:
        return self.space.middle if self.start is None else self.start

    @property
    def unit(self) -> Array:
        return (self.space.high - self.space.low) / 10 if self.scale is None else self.scale

    def allows(self, point: Array) -> bool:
        return self.space.contains(point) and self.feasible(point)

    def draw(self, candidate: Callable[[int], Array]) -> Array:
        """The first of candidate(0), candidate(1)... that is allowed."""
        for attempt in range(MOST_DRAWS):
            if self.allows(point := candidate(attempt)):
                return point
        raise InputError(f"the robot's limits refused {MOST_DRAWS} choices in a row; check the rig")

    def random_point(self, rng: np.random.Generator) -> Array:
        return self.draw(lambda _: self.space.sample(rng, 1)[0])

    def best(
        self, candidates: NDArray[Any], scale: Box, scores: Array, rng: np.random.Generator
    ) -> Array:
        """Of candidates normalised by `scale`, the best that is allowed, or else any point."""

        def point(index: np.intp) -> Array:
            return np.clip(scale.denormalise(candidates[index]), self.space.low, self.space.high)

        if self.allows(best := point(scores.argmax())):
            return best
        # In ever longer strides, since a learner's favourite region may be refused as a whole.
        ranks = np.unique(np.geomspace(1, len(scores), RANKS_TRIED).astype(int)) - 1
        found = next(filter(self.allows, map(point, np.argsort(-scores)[ranks])), None)
        return self.random_point(rng) if found is None else found

    def near(self, point: Array, rng: np.random.Generator) -> Array:
        """The point itself if it is allowed, or else an allowed one as close as chance finds."""
        return self.draw(lambda attempt: rng.normal(point, self.unit * 0.02 * attempt**0.5))
