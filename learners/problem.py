"""All that a learner is told about its task."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError, TreeError
from trialtree.core.spaces import Array, Box, Masks, Pictures
from trialtree.learners.objective import Objective

MAX_DRAWS = 10_000
RANKS_TRIED = 1000
FIRST_SPREAD, SPREAD_GROWTH = 0.05, 1.7
"""In units, how far a search strays after one lost trial, and the factor for each further one."""
NOTHING = Box((), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Problem:
    """What a task lets a learner choose, and what it tells the learner of each trial."""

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

    def __post_init__(self) -> None:
        _check_bounds(self.space, "parameter")
        _check_bounds(self.context, "context")
        for field in ("start", "scale"):
            if (given := getattr(self, field)) is not None and np.shape(given) != (
                len(self.space),
            ):
                names = ", ".join(self.space.names)
                raise InputError(f"{field}: needs one number for each of {names}")
        rows = zip(self.space.names, self.space.low, self.origin, self.space.high, strict=True)
        for name, low, value, high in rows:
            if not low <= value <= high:
                raise InputError(f"start: {name} is {value:g}, outside {low:g} to {high:g}")
        for name, unit in zip(self.space.names, self.unit, strict=True):
            if not 0 < unit < np.inf:
                raise InputError(f"scale: {name} needs a finite number above 0, not {unit:g}")

    @property
    def origin(self) -> Array:
        """The point at which a local search begins."""
        return self.space.middle if self.start is None else np.asarray(self.start, dtype=float)

    @cached_property
    def unit(self) -> Array:
        """One unit of change in each parameter. It is never 0, so offsets can be divided by it."""
        unit = (self.space.high - self.space.low) / 10 if self.scale is None else self.scale
        return np.where(self.space.free, unit, 1.0)

    def allows(self, point: Array) -> bool:
        """Whether the point is inside the space, and feasible."""
        return self.space.contains(point) and self.feasible(point)

    def draw(self, candidate: Callable[[int], Array]) -> Array:
        """The first of candidate(0), candidate(1)... that is feasible, once moved into the space.

        Raises:
            TreeError: A candidate is not a number, or no candidate is feasible.
        """
        for attempt in range(MAX_DRAWS):
            if self.feasible(point := self._snapped(candidate(attempt))):
                return point
        raise TreeError(
            f"the learner offered {MAX_DRAWS} points in a row that the task's `feasible` refuses, "
            f"the last being {self.space.label(point)}. Start it further from the robot's limits"
        )

    def random_point(self, rng: np.random.Generator) -> Array:
        """An allowed point, drawn uniformly.

        Raises:
            InputError: None was found.
        """
        for _ in range(MAX_DRAWS):
            if self.feasible(point := self.space.sample(rng, 1)[0]):
                return point
        raise InputError(
            f"the task's `feasible` refused all of {MAX_DRAWS} points drawn across its bounds. "
            "Narrow the bounds to what the robot can do, or check the limits in the rig file"
        )

    def best(
        self, candidates: NDArray[Any], scale: Box, scores: Array, rng: np.random.Generator
    ) -> Array:
        """Of candidates normalised by `scale`, the best that is allowed, or else any point."""

        def point(index: np.intp) -> Array:
            return self._snapped(scale.denormalise(candidates[index]))

        if self.allows(best := point(scores.argmax())):
            return best
        # In ever longer strides, since a learner's favourite region may be refused as a whole.
        ranks = np.unique(np.geomspace(1, len(scores), RANKS_TRIED).astype(int)) - 1
        found = next(filter(self.allows, map(point, np.argsort(-scores)[ranks])), None)
        return self.random_point(rng) if found is None else found

    def near(self, point: Array, rng: np.random.Generator) -> Array:
        """The point itself if it is allowed, or else an allowed one as close as chance finds."""
        centre = self._snapped(point)
        for attempt in range(MAX_DRAWS):
            moved = self.space.snap(rng.normal(centre, self.unit * 0.02 * attempt**0.5))
            if self.feasible(moved):
                return moved
        return self.random_point(rng)

    def widen(self, point: Array, lost: int, rng: np.random.Generator) -> Array:
        """An allowed point to try after `lost` trials around `point` were all lost.

        It is `point` itself at first, then ever further from it, and at last anywhere in the space.
        """
        spread = FIRST_SPREAD * SPREAD_GROWTH ** min(lost - 1, 100) * self.unit if lost else 0.0
        if lost and np.all(2 * spread >= self.space.high - self.space.low):
            return self.random_point(rng)
        spread = np.minimum(spread, (self.space.high - self.space.low) / 2)
        return self.near(rng.normal(point, spread), rng)

    def _snapped(self, point: Array) -> Array:
        """A learner's point, moved into the space."""
        if np.shape(point) != self.space.low.shape:
            raise TreeError(
                f"the learner gave {np.size(point)} numbers for the task's {len(self.space)} "
                f"parameters: {', '.join(self.space.names)}"
            )
        if (unsound := ~np.isfinite(point)).any():
            names = ", ".join(np.array(self.space.names)[unsound])
            raise TreeError(f"the learner has diverged: its {names} is not a number")
        return self.space.snap(point)


def _check_bounds(box: Box, kind: str) -> None:
    for name, low, high in zip(box.names, box.low, box.high, strict=True):
        if not np.isfinite([low, high]).all():
            raise InputError(f"{kind} {name}: its bounds must be finite, not {low:g} to {high:g}")
        if low > high:
            raise InputError(f"{kind} {name}: its lower bound {low:g} is above its upper, {high:g}")
