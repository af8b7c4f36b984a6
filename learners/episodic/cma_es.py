"""The covariance matrix adaptation evolution strategy, from Hansen's library `cma`."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.learners.episodic.black_box import LOST, BlackBox
from trialtree.learners.learner import State, Takes
from trialtree.learners.problem import Problem

MIN_DEVIATION = 1e-6
"""In units. Without noise, the search would shrink until its numbers underflow."""
MIN_INTEGER_DEVIATION = 0.3
"""Any less, and an integer would hardly ever round to its neighbour."""


class CmaEsSettings(Config):
    """The two settings of CMA-ES that depend on the task."""

    sigma: PositiveFloat | None = None
    """The first standard deviation, in units: 2, or 0.3 where the task sets its own `scale`."""
    population: Annotated[int, Field(ge=4, le=1000)] | None = None
    """Trials in a generation: 4 + 3 ln D for D parameters."""


class CmaEs(BlackBox):
    """CMA-ES, which needs only a reward, and many trials."""

    TAKES = Takes.REWARD | Takes.INTEGERS
    Settings = CmaEsSettings
    settings: CmaEsSettings
    _strategy: Any
    """The library's, over the free parameters in units. None until it is first needed."""
    _told: int
    """How many trials of the history it has been through."""

    def __init__(self, problem: Problem, settings: CmaEsSettings, rng: np.random.Generator) -> None:
        if not problem.space.free.any():
            raise InputError("cma-es needs a parameter that is not fixed")
        super().__init__(problem, settings, rng)
        self._free, self._unit = problem.space.free, problem.unit[problem.space.free]

    def ask(self) -> Array:
        # Not the library's `ask`: each trial is drawn from self.rng, so a resumed run is the same.
        strategy, space = self._caught_up(), self.problem.space
        floors = MIN_INTEGER_DEVIATION * space.integer[self._free] / self._unit
        extra = np.sqrt(np.maximum(floors**2 - strategy.stds**2, 0))

        def candidate(attempt: int) -> Array:
            shaped, plain = self.rng.standard_normal((2, len(extra)))
            step = strategy.sigma * (strategy.sigma_vec * strategy.sm.transform(shaped))
            return self._point(strategy.mean + step + extra * plain)

        return self.problem.draw(candidate)

    def best(self) -> Array:
        return self._point(self._caught_up().mean)

    def restore(self, state: State) -> None:
        super().restore(state)
        self._strategy, self._told = None, 0

    def _point(self, solution: Array) -> Array:
        point = self.problem.space.low.copy()
        point[self._free] = solution * self._unit
        return point

    def _caught_up(self) -> Any:
        """The strategy, once it has been told every whole generation of the history."""
        solutions = self.points[:, self._free] / self._unit
        opening = max(len(self.starts), int(np.argmax(self.rewards > LOST)) + 1)
        if self._told < opening:
            self._told = min(opening, len(solutions))
            self._strategy = self._new_strategy(solutions[self.rewards[:opening].argmax()])
        while self._told + (size := self._strategy.popsize) <= len(solutions):
            rows, self._told = slice(self._told, self._told + size), self._told + size
            if (rewards := self.rewards[rows]).max() > LOST:
                ranks = np.argsort(np.argsort(-rewards, kind="stable"))
                self._strategy.ask()  # It refuses to be told unless it has been asked.
                self._strategy.tell(list(solutions[rows]), ranks.astype(float).tolist())
        return self._strategy

    def _new_strategy(self, mean: Array) -> Any:
        sigma = self.settings.sigma or (2.0 if self.problem.scale is None else 0.3)
        options = {
            "popsize": self.settings.population or 4 + int(3 * np.log(len(mean))),
            "minstd": MIN_DEVIATION,
            "CMA_mirrors": 0,
            "verbose": -9,
            # Its own draws are never used, and it must leave NumPy's global generator alone.
            "seed": np.nan,
            "randn": lambda *shape: np.ones(shape),
        }
        import cma  # It takes a second, which `check` and `list` can do without.

        return cma.CMAEvolutionStrategy(mean, sigma, options)
