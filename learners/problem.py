"""All that a learner is told about its task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box
from trialtree.core.trial import Trial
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
    observations: Box | None = None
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

    def best(self, candidates: NDArray[Any], scores: Array, rng: np.random.Generator) -> Array:
        """Of normalised candidates, the allowed one that scores best; failing that, any point."""
        if self.allows(point := self.space.denormalise(candidates[scores.argmax()])):
            return point
        # In ever longer strides, since a learner's favourite region may be refused as a whole.
        ranks = np.unique(np.geomspace(1, len(scores), RANKS_TRIED).astype(int)) - 1
        points = self.space.denormalise(candidates[np.argsort(-scores)[ranks]])
        found = next(filter(self.allows, points), None)
        return self.random_point(rng) if found is None else found

    def inputs(self, points: Array, context: Array) -> Array:
        """Rows of parameters with the context after each, all normalised."""
        given = np.tile(self.context.normalise(context), (len(points), 1))
        return np.hstack([self.space.normalise(points), given])

    def normalised(self, trial: Trial) -> Array:
        """The row of `inputs` that a trial was made with."""
        point, context = self.space.point(trial.parameters), self.context.point(trial.parameters)
        return np.asarray(self.inputs(point[None], context)[0])

    def near(self, point: Array, rng: np.random.Generator) -> Array:
        """The point itself if it is allowed, or else an allowed one as close as chance finds."""
        return self.draw(lambda attempt: rng.normal(point, self.unit * 0.02 * attempt**0.5))
