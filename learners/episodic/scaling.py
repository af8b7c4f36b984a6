"""Normalising parameters and contexts to the range from −1 to 1."""

from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.core.trial import Trial
from trialtree.learners.learner import State


@dataclass(frozen=True)
class Scaling:
    """The boxes by which a model's inputs are normalised.

    They are part of a learner's checkpoint, so that its model holds on a rig of other ranges.
    """

    space: Box
    context: Box

    def inputs(self, points: Array, context: Array) -> Array:
        """Return each of the points followed by the one context, normalised: (points, inputs)."""
        given = np.tile(self.context.normalise(context), (len(points), 1))
        return np.hstack([self.space.normalise(points), given])

    def of(self, trial: Trial) -> Array:
        """Return the normalised parameters and context of a trial, (inputs,)."""
        point, context = self.space.point(trial.parameters), self.context.point(trial.parameters)
        return np.asarray(self.inputs(point[None], context)[0])

    def bounds(self, space: Box) -> tuple[Array, Array]:
        """Return the normalised lower and upper corners of another box of the same parameters."""
        return self.space.normalise(space.low), self.space.normalise(space.high)

    def state(self) -> State:
        """Return the boxes' corners, as arrays for a checkpoint."""
        return {
            "space": np.array([self.space.low, self.space.high]),
            "context": np.array([self.context.low, self.context.high]),
        }

    def restored(self, state: State) -> "Scaling":
        """Return this scaling with the corners that a checkpoint holds."""
        space, context = state["space"], state["context"]
        return Scaling(
            replace(self.space, low=space[0], high=space[1]),
            replace(self.context, low=context[0], high=context[1]),
        )
