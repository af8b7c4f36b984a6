"""Minimising a model's cost within a trust region, over numbers, integers and categories."""

from dataclasses import dataclass

import numpy as np
import scipy

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.surrogate import Cost
from trialtree.learners.learner import Flags
from trialtree.learners.problem import Problem, strided_ranks

CANDIDATES = 128
SWITCH_PROBABILITY = 0.3
DESCENT_STEPS = 20
DIFFERENCE_STEP = 1e-5
RISK_PENALTY = 100.0
MAX_REFUSALS = 40
"""How many points the problem's `feasible` is asked about, since it may be slow."""


@dataclass(frozen=True, eq=False)
class Search:
    """Screens random candidates, and descends from the best of them by L-BFGS-B.

    Attributes:
        spans: (parameters,), the change in each parameter that counts as 1.
        cost: What is minimised.
        risk: 0 where a point is safe. Less risk always comes before less cost.
        held: (parameters,), those that are to stay as they are at the centre.
    """

    problem: Problem
    spans: Array
    cost: Cost
    risk: Cost
    held: Flags | bool = False

    def ranked(self, points: Array) -> Array:
        """The points, best first."""
        return points[np.lexsort([self.cost(points), self.risk(points)])]

    def minimise(self, centre: Array, radius: float, rng: np.random.Generator) -> Array:
        """The best allowed point that it finds within `radius` spans of the centre."""
        space = self.problem.space
        reach = np.where(self.held, 0, np.maximum(radius * self.spans, space.integer))
        low, high = space.snap(centre - reach), space.snap(centre + reach)
        centre = space.snap(centre)
        candidates = self.ranked(self._candidates(centre, low, high, rng))
        start = self._first_allowed(candidates, rng)
        costs = self.cost(candidates)
        scale = float(np.median(costs) - costs.min()) or 1.0
        end = self._descend(start, (low < high) & ~space.categorical, low, high, scale)
        if space.integer.any():
            reals = space.free & ~space.categorical & ~space.integer
            end = self._descend(space.snap(end), reals, low, high, scale)
        # The descent may end just over the edge of what is safe or feasible.
        way = space.snap(end + np.linspace(0, 1, 12)[:, None] ** 2 * (start - end))
        return self._first_allowed(self.ranked(np.vstack([start, way])), rng)

    def _candidates(
        self, centre: Array, low: Array, high: Array, rng: np.random.Generator
    ) -> Array:
        """The centre, and points at all distances from it. Some differ in their categories."""
        space, shape = self.problem.space, (CANDIDATES, len(centre))
        shares = rng.random((CANDIDATES, 1)) ** 2
        points = (centre + shares * rng.normal(size=shape) * (high - low) / 2).clip(low, high)
        switched = rng.random(shape) < np.where(self.held, 0, SWITCH_PROBABILITY)
        categories = np.where(switched, space.sample(rng, CANDIDATES), centre)
        return np.vstack([centre, space.snap(np.where(space.categorical, categories, points))])

    def _descend(self, start: Array, moving: Flags, low: Array, high: Array, scale: float) -> Array:
        if not moving.any():
            return start
        spans = self.spans[moving]
        # The point and its neighbours go through the model together, as one cheap batch.
        stencil = DIFFERENCE_STEP * np.eye(len(spans) + 1, len(spans), k=-1)
        points = np.tile(start, (len(stencil), 1))

        def value_and_gradient(step: Array) -> tuple[float, Array]:
            points[:, moving] = start[moving] + (step + stencil) * spans
            values = self.cost(points) / scale + RISK_PENALTY * self.risk(points) ** 2
            return values[0], (values[1:] - values[0]) / DIFFERENCE_STEP

        found = scipy.optimize.minimize(
            value_and_gradient,
            np.zeros(len(spans)),
            method="L-BFGS-B",
            jac=True,
            bounds=scipy.optimize.Bounds(
                (low - start)[moving] / spans, (high - start)[moving] / spans
            ),
            options={"maxiter": DESCENT_STEPS, "maxfun": 2 * DESCENT_STEPS, "ftol": 1e-5},
        )
        end = start.copy()
        end[moving] += found.x * spans
        return end

    def _first_allowed(self, ranked: Array, rng: np.random.Generator) -> Array:
        ranks = strided_ranks(len(ranked), MAX_REFUSALS)
        found = next(filter(self.problem.allows, ranked[ranks]), None)
        return self.problem.near(ranked[0], rng) if found is None else found
