"""What can be said of a probability of success, from trials."""

from statistics import NormalDist

import numpy as np

INTERVAL_CONFIDENCE = 0.95
ALTERNATIVES = np.array([0.3, 0.6, 0.9])
"""The true rates that `RateTest` bets on, as shares of the way from its rate to 1."""
START_SCALE = 100
"""Half of `RateTest`'s stake goes to bets that start within so many trials."""
MAX_WEALTH = 1e200
"""Against overflow."""


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% score interval, for independent trials of one unchanging policy."""
    z = NormalDist().inv_cdf((1 + INTERVAL_CONFIDENCE) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * (successes * (trials - successes) / trials + z**2 / 4) ** 0.5 / (trials + z**2)
    return (centre - half if successes else 0.0, centre + half if successes < trials else 1.0)


class RateTest:
    """A sequential test that the probability of success has risen above a rate.

    It is a mixture of likelihood ratios, one starting at each trial, so that early failures do
    not count against a learner that has improved. While each trial's probability of success, given
    the trials before it, is at most `rate`, the mixture is a supermartingale that starts at 1. By
    Ville's inequality it then ever reaches 1 / (1 − confidence) with a probability of at most
    1 − confidence, however often it is looked at.
    """

    def __init__(self, rate: float, confidence: float) -> None:
        alternatives = rate + (1 - rate) * ALTERNATIVES
        self._ratios = {True: alternatives / rate, False: (1 - alternatives) / (1 - rate)}
        self._threshold = 1 / (1 - confidence)
        self._wealth = np.zeros(len(ALTERNATIVES))
        self._trials = 0

    def add(self, success: bool) -> None:
        """Take in the next trial."""
        before = self._unstaked
        self._trials += 1
        staked = self._wealth + before - self._unstaked
        self._wealth = np.minimum(staked * self._ratios[success], MAX_WEALTH)

    @property
    def shown(self) -> bool:
        """Whether the trials so far show it."""
        return bool(self._wealth.mean() + self._unstaked >= self._threshold)

    @property
    def _unstaked(self) -> float:
        return START_SCALE / (START_SCALE + self._trials)
