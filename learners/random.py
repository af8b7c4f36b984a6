"""Random search, the baseline that every other learner must beat."""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.learner import Actor, Proposer, State, Takes, Transitions


class Random(Proposer, Actor):
    """Chooses uniformly among all that the robot allows, and learns nothing."""

    TAKES = Takes.ANYTHING & ~Takes.CONSTRAINTS

    @property
    def trained(self) -> bool:
        return type(self) is not Random  # A subclass may learn.

    def propose(self, context: Array, explore: bool) -> Array:
        return self.problem.random_point(self.rng)

    def act(self, observations: Array, explore: bool) -> Array:
        if not self.problem.restricted:
            return self.problem.space.sample(self.rng, len(observations))
        return np.array([self.problem.random_point(self.rng) for _ in observations])

    def update(self, trial: Trial) -> None:
        pass

    def observe(self, transitions: Transitions) -> None:
        pass

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass
