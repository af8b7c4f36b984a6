"""Moving throws to where a `BallisticModel` predicts a given miss."""

from dataclasses import dataclass

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.ballistic.ballistics import BallisticModel

MAX_NEWTON_STEP = 0.5
"""In normalised parameters."""


@dataclass(frozen=True)
class Aimer:
    """Newton's method on the miss, within a box of normalised throws.

    Its methods change the throws of `inputs`, (throws, inputs), in place, and leave their goals.
    """

    model: BallisticModel
    low: Array
    high: Array

    def inputs(self, points: Array, goal: Array) -> Array:
        """Return each of the points, moved into the box, followed by the normalised goal."""
        return np.hstack([np.clip(points, self.low, self.high), np.tile(goal, (len(points), 1))])

    def aim(self, particle: Array, inputs: Array, steps: int, misses: Array | float = 0.0) -> Array:
        """Move throws to where a particle predicts these misses, and return the last gradients."""
        for _ in range(steps):
            predicted, gradients = self.model.linearise(particle, inputs)
            self.shorten(inputs, predicted - misses, gradients)
        return gradients

    def shorten(self, inputs: Array, metres: Array, gradients: Array) -> None:
        """Make one least-norm step that shortens each throw by so many metres, to first order."""
        points = inputs[:, : len(self.low)]
        # The best throws lie on the box's faces, where the free parameters must do all the work.
        blocked = np.where(gradients * metres[:, None] > 0, points <= self.low, points >= self.high)
        free = np.where(blocked, 0.0, gradients)
        steps = free * (metres / (np.sum(free**2, axis=1) + 1e-9))[:, None]
        points -= steps.clip(-MAX_NEWTON_STEP, MAX_NEWTON_STEP)
        points.clip(self.low, self.high, out=points)
