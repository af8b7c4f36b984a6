"""The bottle flip with a learner of your own."""

from dataclasses import replace

import cma
import numpy as np

from trialtree import Config, Proposer
from trialtree.trees import bottle_flip


class CmaSettings(Config):
    sigma: float = 0.3
    """The first step, in the problem's units."""
    population: int = 6


class CmaEs(Proposer):
    """CMA-ES, from Hansen's own library."""

    Settings = CmaSettings

    def __init__(self, problem, settings, rng):
        super().__init__(problem, settings, rng)
        self.restore({"points": np.empty((0, len(problem.space))), "rewards": np.empty(0)})

    def propose(self, context, explore):
        if not explore:
            return self.problem.near(self.search.mean * self.problem.unit, self.rng)
        # Drawn from self.rng, which is seeded for each trial, so that a resumed run is the same.
        mean, spread = self.search.mean, self.search.sigma**2 * self.search.sm.covariance_matrix
        return self.problem.draw(
            lambda _: self.rng.multivariate_normal(mean, spread) * self.problem.unit
        )

    def update(self, trial):
        self.add(self.problem.space.point(trial.parameters) / self.problem.unit, trial.reward)

    def add(self, point, reward):
        self.points, self.rewards = [*self.points, point], [*self.rewards, reward]
        if len(self.points) % (size := self.settings.population) == 0:
            self.search.ask()  # It wants to have been asked, before it is told.
            self.search.tell(self.points[-size:], [-reward for reward in self.rewards[-size:]])

    def state(self):
        """Arrays only, and never a pickle. The search is rebuilt from its trials."""
        points = np.reshape(self.points, (-1, len(self.problem.space)))
        return {"points": points, "rewards": np.array(self.rewards, float)}

    def restore(self, state):
        options = {"popsize": self.settings.population, "verbose": -9, "CMA_mirrors": 0}
        options |= {"seed": np.nan, "randn": lambda *shape: np.ones(shape)}
        start = self.problem.origin / self.problem.unit
        self.search = cma.CMAEvolutionStrategy(start, self.settings.sigma, options)
        self.points, self.rewards = [], []
        for point, reward in zip(state["points"], state["rewards"], strict=True):
            self.add(point, reward)


task = replace(bottle_flip.task, learners={"cma-es": {}}, provides={"cma-es": CmaEs}, trials=130)
