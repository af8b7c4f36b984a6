"""All that a learner is told about its task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError, LimitError, TreeError, unknown
from trialtree.core.parameters import Categorical, Value
from trialtree.core.spaces import Array, Box, Masks, Pictures
from trialtree.learners.objective import Limit, Objective

MAX_DRAWS = 10_000
"""Rejection sampling gives up after so many points."""
MAX_CANDIDATES_TESTED = 1000
NEAR_SPREAD = 0.02
"""In units, the standard deviation of `near`'s first move. Its variance grows with each draw."""
FIRST_SPREAD = 0.05
"""In units, the standard deviation of a search after one lost trial."""
SPREAD_GROWTH = 1.7
"""The factor by which that grows with each further lost trial."""
MAX_GROWTHS = 100
"""More could overflow, and so many cover any space."""
NO_CONTEXT = Box((), np.empty(0), np.empty(0))
Start = NDArray[Any] | Sequence[Value] | Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Problem:
    """What a task lets a learner choose, and what it tells the learner of each trial."""

    space: Box
    """The parameters of a trial, or the action of a step."""
    feasible: Callable[[NDArray[Any]], bool] = lambda values: True
    """Whether the robot would accept these values of the parameters, in the space's order."""
    start: Start | Sequence[Start] | None = None
    """Values to try first, in order or by name, or a list of such. By default the middle."""
    scale: Array | None = None
    """What counts as one unit of change in each coordinate. A tenth of its range, if not given."""
    measurements: tuple[str, ...] = ()
    """The names that every completed trial has a value for."""
    objective: Objective | None = None
    """How the reward follows from the measurements, where it does."""
    context: Box = NO_CONTEXT
    """What is given before a trial and not chosen, such as where the goal is."""
    observations: Box | Masks | Pictures | None = None
    """What an `Actor` sees before each step."""
    constraints: Mapping[str, Limit] = field(default_factory=dict)
    """A limit for each of some measurements. The first start is taken to keep them all."""

    def __post_init__(self) -> None:
        self.space.check()
        self.context.check()
        if shared := set(self.space.names) & set(self.context.names):
            raise InputError(f"{min(shared)}: is both a parameter and a value of the context")
        self.starts  # noqa: B018 (reading them checks them)
        self._check_scale()
        self._check_names()

    def _check_scale(self) -> None:
        if self.scale is not None and np.shape(self.scale) != (len(self.space),):
            raise InputError(f"scale: needs one number for each of {', '.join(self.space.names)}")
        for name, unit in zip(self.space.names, self.unit, strict=True):
            if not 0 < unit < np.inf:
                raise InputError(f"scale: {name} needs a finite number above 0, not {unit:g}")

    def _check_names(self) -> None:
        """Raise InputError if a constraint or a target names something that is not there."""
        for name in self.constraints:
            if name not in self.measurements:
                raise InputError(f"constraints: {unknown('measurement', name, self.measurements)}")
        kinds = zip(self.context.names, self.context.parameters, strict=True)
        numbers = [name for name, kind in kinds if not isinstance(kind, Categorical)]
        for name, target in self.objective.targets.items() if self.objective else ():
            if isinstance(target.value, str) and target.value not in numbers:
                mistake = unknown("number of the context", target.value, numbers)
                raise InputError(f"objective.{name}.value: {mistake}")

    @cached_property
    def starts(self) -> Array:
        """The points to try first, of shape (count, D). There is at least one."""
        if self.start is None:
            return self.space.snap(self.space.middle)[None]
        given: Any = self.start
        several = not isinstance(given, Mapping) and any(
            isinstance(one, Mapping) or np.ndim(one) for one in given
        )
        try:
            return np.array([self._start_point(one) for one in (given if several else [given])])
        except (InputError, LimitError) as error:
            raise InputError(f"start: {error}") from None

    @property
    def origin(self) -> Array:
        """The first start, at which a local search begins."""
        return np.asarray(self.starts[0])

    @cached_property
    def unit(self) -> Array:
        """One unit of change in each parameter. It is never 0, so offsets can be divided by it."""
        unit = (self.space.high - self.space.low) / 10 if self.scale is None else self.scale
        return np.where(self.space.free, unit, 1.0)

    @property
    def restricted(self) -> bool:
        """Whether it has a `feasible` test. Without one, it allows every point of its space."""
        return self.feasible is not Problem.feasible

    def allows(self, point: Array) -> bool:
        """Whether the point is inside the space, and feasible."""
        return self.space.contains(point) and self.feasible(self.space.values(point))

    def draw(self, candidate: Callable[[int], Array]) -> Array:
        """The first of candidate(0), candidate(1)... that is feasible, once moved into the space.

        Raises:
            TreeError: A candidate is not a number, or no candidate is feasible.
        """
        for attempt in range(MAX_DRAWS):
            if self.allows(point := self._snapped(candidate(attempt))):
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
            point: Array = self.space.sample(rng, 1)[0]
            if self.allows(point):
                return point
        raise InputError(
            f"the task's `feasible` refused all of {MAX_DRAWS} points drawn across its bounds. "
            "Narrow the bounds to what the robot can do, or check the limits in the rig file"
        )

    def best(
        self, candidates: NDArray[Any], scale: Box, scores: Array, rng: np.random.Generator
    ) -> Array:
        """The allowed candidate with the highest score, or a random point if none is found.

        Args:
            candidates: Of shape (N, D), normalised.
            scale: The box by which they were normalised.
            scores: Of shape (N,).
            rng: Draws the random point.
        """

        def point(index: np.intp) -> Array:
            return self._snapped(scale.denormalise(candidates[index]))

        if self.allows(best := point(scores.argmax())):
            return best
        ranks = strided_ranks(len(scores), MAX_CANDIDATES_TESTED)
        found = next(filter(self.allows, map(point, np.argsort(-scores)[ranks])), None)
        return self.random_point(rng) if found is None else found

    def near(self, point: Array, rng: np.random.Generator) -> Array:
        """The point itself if it is allowed, or else an allowed one as close as chance finds."""
        centre = self._snapped(point)
        for attempt in range(MAX_DRAWS):
            moved = self.space.snap(rng.normal(centre, self.unit * NEAR_SPREAD * attempt**0.5))
            if self.allows(moved):
                return moved
        return self.random_point(rng)

    def widen(self, point: Array, lost: int, rng: np.random.Generator) -> Array:
        """An allowed point to try after `lost` trials around `point` were all lost.

        It is `point` itself at first, then ever further from it, and at last anywhere in the space.
        """
        spread = (
            FIRST_SPREAD * SPREAD_GROWTH ** min(lost - 1, MAX_GROWTHS) * self.unit if lost else 0.0
        )
        if lost and np.all(2 * spread >= self.space.high - self.space.low):
            return self.random_point(rng)
        spread = np.minimum(spread, (self.space.high - self.space.low) / 2)
        return self.near(rng.normal(point, spread), rng)

    def _start_point(self, start: Start) -> Array:
        space = self.space
        if not isinstance(start, Mapping):
            if len(start) != len(space):
                raise InputError(f"needs one value for each of {', '.join(space.names)}")
            start = dict(zip(space.names, start, strict=True))
        if strangers := start.keys() - space.names:
            raise InputError(unknown("parameter", min(strangers), space.names))
        space.require(point := space.point(space.fixed | dict(start)))
        return point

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


def strided_ranks(count: int, max_tested: int) -> NDArray[np.intp]:
    """Which of `count` candidates, best first, to test for feasibility, in order.

    The strides grow, since a learner's favourite region may be refused as a whole.
    """
    return np.unique(np.geomspace(1, count, max_tested).astype(np.intp)) - 1
