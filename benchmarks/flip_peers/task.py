"""The bottle flip with scikit-optimize's Gaussian-process optimiser. It needs the extra `peers`."""

import warnings
from dataclasses import replace

import numpy as np
import skopt

from trialtree import Config, Proposer
from trialtree.trees import bottle_flip


class GaussianProcessSettings(Config):
    reach: float = 1.0
    """It searches a box that stretches this many units each way from the start."""
    logarithm: bool = True
    """Model the logarithm of the cost, whose range spans five powers of ten."""


class GaussianProcess(Proposer):
    Settings = GaussianProcessSettings

    def __init__(self, problem, settings, rng):
        super().__init__(problem, settings, rng)
        reach, space = settings.reach * problem.unit, problem.space
        self.low = np.maximum(problem.origin - reach, space.low)
        self.high = np.minimum(problem.origin + reach, space.high)
        self.restore({"points": np.empty((0, len(space))), "costs": np.empty(0)})

    def propose(self, context, explore):
        if self.untold is not None:  # It was not seen, and would be asked for again.
            self.add(self.untold, max(self.costs, default=self.cost(-1e5)))
        if not explore:
            return self.best()
        wanted = np.array(self.optimiser().ask()) if self.costs else self.problem.origin
        self.untold = self.problem.near(wanted, self.rng)
        return self.untold

    def update(self, trial):
        self.add(self.problem.space.point(trial.parameters), self.cost(trial.reward))

    def cost(self, reward):
        return float(np.log1p(-reward) if self.settings.logarithm else -reward)

    def add(self, point, cost):
        self.points, self.costs, self.untold = [*self.points, point], [*self.costs, cost], None

    def optimiser(self):
        seed, box = int(self.rng.integers(2**31)), list(zip(self.low, self.high, strict=True))
        model = skopt.utils.cook_estimator("GP", box, n_restarts_optimizer=0, random_state=seed)
        sampling = {"acq_optimizer": "sampling", "acq_optimizer_kwargs": {"n_points": 2000}}
        optimiser = skopt.Optimizer(box, model, n_initial_points=7, random_state=seed, **sampling)
        with warnings.catch_warnings(action="ignore"):
            optimiser.tell(np.clip(self.points, self.low, self.high).tolist(), self.costs)
        return optimiser

    def best(self):
        """Of the throws that it made, the one that its model thinks most of."""
        if self.chosen is None:
            optimiser = self.optimiser()
            means = optimiser.models[-1].predict(optimiser.space.transform(optimiser.Xi))
            self.chosen = self.points[means.argmin()]
        return self.chosen

    def state(self):
        return {
            "points": np.reshape(self.points, (-1, len(self.low))),
            "costs": np.array(self.costs),
        }

    def restore(self, state):
        self.points, self.costs = list(state["points"]), state["costs"].tolist()
        self.untold = self.chosen = None


task = replace(bottle_flip.task, learners={"gp": {}}, provides={"gp": GaussianProcess})
