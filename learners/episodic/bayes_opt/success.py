"""Choosing trials by the probability of success, as the posterior over a hidden miss gives it."""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.hidden_miss import HiddenMiss
from trialtree.learners.episodic.bayes_opt.history import History
from trialtree.learners.episodic.bayes_opt.surrogate import Cost, Surrogate
from trialtree.learners.forecast import Forecast

ANCHORS = 30
RADIUS = 0.15


class SuccessModel(Surrogate):
    """Searches near the latest successes, or anywhere while there are none.

    Args:
        history: Completed trials.
    """

    def __init__(self, encoding: Encoding, history: History, posterior: HiddenMiss) -> None:
        self._encoding, self._posterior = encoding, posterior
        succeeded = history.points[history.successes == 1]
        self.anchors = (succeeded if len(succeeded) else history.points)[-ANCHORS:]
        self.radius = RADIUS if len(succeeded) else 1.0

    def expected_cost(self, context: Array) -> Cost:
        return lambda points: -np.log(self._probabilities(points, context).mean(axis=0))

    def acquisition(self, context: Array) -> Cost:
        """The likeliest success. A failure rules its place out, which is exploration enough."""
        return self.expected_cost(context)

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        probabilities = self._probabilities(points, context)
        interval = np.quantile(probabilities, [0.025, 0.975], axis=0)
        return {"success": Forecast(probabilities.mean(axis=0), *interval)}

    def _probabilities(self, points: Array, context: Array) -> Array:
        return self._posterior.success_probabilities(self._encoding(points, context))
