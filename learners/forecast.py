"""What a learner expects of a trial, and how sure it is."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.learner import Proposer

DEVIATIONS_95 = 1.96


@dataclass(frozen=True, eq=False)
class Forecast:
    """One quantity at m points: its expected value, and a 95% credible interval for that."""

    expected: Array
    low: Array
    high: Array

    @classmethod
    def normal(cls, mean: Array, variance: Array) -> "Forecast":
        """That of a Gaussian with this (m,) mean and variance."""
        reach = DEVIATIONS_95 * np.sqrt(variance)
        return cls(mean, mean - reach, mean + reach)


class Forecaster(Proposer):
    """A proposer that can say what it expects of any parameters. Reports draw this."""

    @abstractmethod
    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        """What it expects of a trial.

        Args:
            points: (m, parameters).
            context: One point of the problem's context.

        Returns:
            A forecast under the name of each measurement that it models, or under "reward" or
            "success". It is empty while nothing is known.
        """

    def expectation(self, point: Array, context: Array) -> dict[str, tuple[float, float, float]]:
        forecasts = self.forecast(point[None], context).items()
        return {name: (f.expected.item(), f.low.item(), f.high.item()) for name, f in forecasts}
