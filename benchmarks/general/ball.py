"""Our ball throw on a course: its world and its release noise, without the tree."""

import numpy as np

from benchmarks.general.tasks import Outcome, OutsideTask, stretch
from trialtree.core.spaces import Array
from trialtree.launcher.config.plan import new_plan


class Ball(OutsideTask):
    """It gives one bit: whether the ball went into a basket that moves."""

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        super().__init__(errors)
        self._set_up = new_plan("ball-throw").set_up()  # Kept, or the world would be closed.
        setup = self._set_up.__enter__()
        self._world, self._problem = setup.built.world, setup.learner.problem
        space, context = self._problem.space, self._problem.context
        self.bounds = list(zip(space.low, space.high, strict=True))
        self.context_bounds = list(zip(context.low, context.high, strict=True))

    def feasible(self, point: Array) -> bool:
        return self._problem.feasible(stretch(point, self.bounds))

    def trial(self, point: Array, context: Array, rng: np.random.Generator) -> Outcome:
        world, throw = self._world, stretch(point, self.bounds).reshape(2, 3)
        noise = [[world.settings.angle_noise_deg], [world.settings.speed_noise_deg_s]]
        hand = world.hand(*np.radians(rng.normal(throw, noise)))
        scored = world._physics.simulate(hand, stretch(context, self.context_bounds)).scored
        return Outcome(float(scored), scored)
