"""Parameters and contexts as numbers from about −1 to 1."""

from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.core.trial import Trial
from trialtree.learners.learner import State


@dataclass(frozen=True)
class Scaling:
    """It is part of a learner's state, so that what was learned holds on a rig of other ranges."""

    space: Box
    context: Box

    def inputs(self, points: Array, context: Array) -> Array:
        """Rows of parameters, with the context after each."""
        given = np.tile(self.context.normalise(context), (len(points), 1))
        return np.hstack([self.space.normalise(points), given])

    def of(self, trial: Trial) -> Array:
        """The row of `inputs` that a trial was made with."""
        point, context = self.space.point(trial.parameters), self.context.point(trial.parameters)
        return np.asarray(self.inputs(point[None], context)[0])

    def bounds(self, space: Box) -> tuple[Array, Array]:
        return self.space.normalise(space.low), self.space.normalise(space.high)

    def state(self) -> State:
        return {name: np.array([box.low, box.high]) for name, box in vars(self).items()}

    def restored(self, state: State) -> "Scaling":
        boxes = vars(self).items()
        return Scaling(*(replace(box, low=state[n][0], high=state[n][1]) for n, box in boxes))
