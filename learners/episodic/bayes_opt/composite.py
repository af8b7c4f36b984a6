"""Learning from measurements: a composite objective (Astudillo and Frazier, 2019).

Each measurement has a Gaussian process of its own, and the reward is a known function of them. A
measurement is smooth where its squared miss is not, and it says on which side the target lies.
"""

from collections.abc import Mapping

import numpy as np

from trialtree.core.parameters import Value
from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.gaussian_process import GaussianProcess
from trialtree.learners.episodic.bayes_opt.history import History, Rows, measurement_names
from trialtree.learners.episodic.bayes_opt.regression import Regression
from trialtree.learners.episodic.bayes_opt.surrogate import Cost, Surrogate
from trialtree.learners.forecast import Forecast
from trialtree.learners.objective import Target
from trialtree.learners.problem import Problem

RADIUS = 0.2
MAX_REMOTENESS = 10
EXPLORATION, MOVING_TARGET_EXPLORATION = 1.0, 0.3
"""How many standard deviations from its mean a measurement plausibly falls. A target that moves
does much of the exploring by itself."""
EXPLOITATION = 0.05
"""The weight of the expected cost in the acquisition."""
MIN_JITTER, JITTER = 0.003, 0.05
"""Noise on a trial keeps the slopes known. The second is added while the miss is still large."""
Predictions = dict[str, tuple[Array, Array]]
"""The mean and variance of each measurement."""


class CompositeModel(Surrogate):
    """A Gaussian process for each measurement in the objective.

    Args:
        history: Completed trials.
        branch: The restart whose trials are the anchors.
        earlier: A model of the first of these trials, whose hyperparameters are to be kept.
    """

    def __init__(
        self,
        problem: Problem,
        encoding: Encoding,
        history: History,
        branch: int,
        earlier: "CompositeModel | None" = None,
    ) -> None:
        assert problem.objective is not None
        self._problem, self._encoding = problem, encoding
        self._terms = problem.objective.terms
        rows = encoding.representative_rows(history)
        self._processes: dict[str, GaussianProcess] = {}
        for name in self._terms:
            regression = self._regression(name, history, rows)
            if earlier is None:
                self._processes[name] = regression.rescaled().fit()
            else:
                self._processes[name] = regression.fit_like(earlier._processes[name])
        members = np.flatnonzero(history.branches == branch)
        self.anchors = history.points[np.union1d(np.intersect1d(rows, members), members[-10:])]
        moving = [isinstance(getattr(term, "value", 0), str) for term in self._terms.values()]
        self._exploration = MOVING_TARGET_EXPLORATION if all(moving) else EXPLORATION
        self.radius = RADIUS
        self.jitter = MIN_JITTER + JITTER * self._share_to_go(history[members])

    def expected_cost(self, context: Array) -> Cost:
        given = self._problem.context.label(context)
        return lambda points: self._expected(self._predict(points, context), given)

    def acquisition(self, context: Array) -> Cost:
        """The cost if each measurement falls as well as it plausibly can.

        Wherever the targets are plausible that is 0, and the expected cost decides. So it explores
        while they are out of reach, and stops once they are met.
        """
        given = self._problem.context.label(context)

        def cost(points: Array) -> Array:
            predictions = self._predict(points, context)
            total = EXPLOITATION * self._expected(predictions, given)
            for name, term in self._terms.items():
                mean, variance = predictions[name]
                reach = self._exploration * np.sqrt(variance)
                if isinstance(term, Target):
                    total += term.weight * (np.abs(mean - term.wanted(given)) - reach).clip(0) ** 2
                else:
                    total += term.cost(mean) - term.weight * reach
            return total

        return cost

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        return {n: Forecast.normal(*each) for n, each in self._predict(points, context).items()}

    def _predict(self, points: Array, context: Array) -> Predictions:
        inputs = self._encoding(points, context)
        return {name: process.predict(inputs) for name, process in self._processes.items()}

    def _expected(self, predictions: Predictions, given: Mapping[str, Value]) -> Array:
        """The cost plus a penalty for uncertainty. For a target, that is its exact mean."""
        costs = []
        for name, term in self._terms.items():
            mean, variance = predictions[name]
            penalty = variance if isinstance(term, Target) else np.sqrt(variance)
            costs.append(term.cost(mean, given) + term.weight * penalty)
        return np.asarray(sum(costs))

    def _share_to_go(self, branch: History) -> float:
        """The latest miss, as a share of the first ones. Large misses can afford a wide probe."""
        if len(branch) > 3 * len(self._encoding.spans) or self._problem.constraints:
            return 0.0
        if not branch.current.all():  # An older world has shown the slopes.
            return 0.0
        misses = np.sqrt(np.abs(branch.rewards))
        return float(min(misses[-2:].min(initial=np.inf) / (misses[:3].mean() or 1), 1))

    def _regression(self, name: str, history: History, rows: Rows) -> Regression:
        term = self._terms[name]
        readings = history.measurements[rows, measurement_names(self._problem).index(name)]
        reference = None
        if isinstance(term, Target):
            wanted = [term.wanted(self._problem.context.label(c)) for c in history.contexts[rows]]
            squares, reference = (readings - wanted) ** 2, float(np.mean(wanted))
        else:
            costs = term.cost(readings)
            squares = (costs - np.quantile(costs, 0.2)).clip(0) ** 2
        # Far from what is wanted a ball may bounce or a puck be missed, so such trials count less.
        remoteness = np.minimum(squares / (squares.mean() or 1), MAX_REMOTENESS)
        sites = self._encoding.sites(history, rows, remoteness)
        return Regression(sites, readings, self._encoding.relevance, reference, may_drift=True)
