"""Where a measurement is expected to keep its limit, after SafeOpt (Sui et al., 2015).

A point is safe if the limit holds at a high confidence bound of a Gaussian process, and if a trial
with room to spare was made close by. The second test covers what a smooth model misses, such as an
overshoot that stays 0 until it leaps.
"""

import numpy as np
import scipy

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.kernel import Sites
from trialtree.learners.episodic.bayes_opt.regression import Regression
from trialtree.learners.objective import Limit

CONFIDENCE = 4.5
"""The bound, in standard deviations."""
CATEGORY_RELEVANCE = 0.15
"""No small step leads to another category. It is taken to be close, or none would ever be safe."""
MAX_EXCESS = 3.0
"""A broken limit is always believed, but only up to this many of the widest margins."""
FREE_STEP, STEP = 0.01, 0.025
"""As shares of the range: the step that the Gaussian process alone may vouch for, and the further
distance over which the usual margin to the limit may be used up."""


class SafeSet:
    """The points at which one limit is expected to hold, given (n,) readings at some sites."""

    def __init__(self, limit: Limit, encoding: Encoding, sites: Sites, readings: Array) -> None:
        self._limit, self._encoding = limit, encoding
        bounds = np.array([bound for bound in (limit.min, limit.max) if bound is not None])
        nearest = bounds[np.abs(bounds - np.median(readings)).argmin()]
        broken = limit.excess(readings) > 0
        if broken.mean() < 0.5:
            reach = MAX_EXCESS * np.abs(readings[~broken] - nearest).max()
            capped = readings.clip(bounds.min() - reach, bounds.max() + reach)
            readings = np.where(broken, capped, readings)
        relevance = encoding.relevance * np.where(encoding.categorical, CATEGORY_RELEVANCE, 1)
        regression = Regression(sites, readings, relevance, nearest, trusted=broken, may_drift=True)
        self.process = regression.fit()
        self._excesses = limit.excess(self.process.readings)

    def risk(self, inputs: Array) -> Array:
        """For (m, d) inputs, how far the worse test is beyond the limit, in margins."""
        process, excess = self.process, self._limit.excess
        mean, variance = process.predict(inputs)
        reach = CONFIDENCE * np.sqrt(variance + process.noise_variance)
        bound = np.maximum(excess(mean - reach), excess(mean + reach)) / process.scale
        return np.asarray(np.maximum(bound, self._lipschitz_bound(inputs)).clip(0))

    def expects_room(self, inputs: Array) -> bool:
        """Whether the mean at (1, d) inputs leaves half of the usual margin to the limit."""
        [mean], _ = self.process.predict(inputs)
        return bool(self._limit.excess(mean) < -self.process.scale / 2)

    def _lipschitz_bound(self, inputs: Array) -> Array:
        numeric, categorical = self._encoding.numeric, self._encoding.categorical
        tried = self.process.sites.inputs
        distances = scipy.spatial.distance.cdist(inputs[:, numeric], tried[:, numeric]) - FREE_STEP
        # A trial vouches only for its own categories, or for ones that have never been tried.
        alike = scipy.spatial.distance.cdist(inputs[:, categorical], tried[:, categorical]) == 0
        distances += np.where(alike.any(axis=1, keepdims=True), ~alike, FREE_STEP)
        return np.asarray(np.min(self._excesses / self.process.scale + distances / STEP, axis=1))
