"""Intervals and tests over seeds. A run that never reaches a goal counts as infinity."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from trialtree.core.spaces import Array

RESAMPLES = 2000
QUANTILES = (0.025, 0.975)


def trials_until(successes: NDArray[np.bool_], share: float = 1.0, window: int = 1) -> float:
    """Return the first trial that ends a whole window with this share of successes, or infinity."""
    sums = np.concatenate([[0], np.cumsum(successes)])
    [reached] = np.nonzero(sums[window:] - sums[:-window] >= share * window - 1e-9)
    return float(reached[0] + window) if len(reached) else np.inf


def mean_interval(values: Array) -> Array:
    """The mean over the first axis, and the ends of its 95% percentile bootstrap interval.

    One value says nothing of the spread, so its ends are NaN.
    """
    if (count := len(values)) == 1:
        return _without_interval(values[0])
    means = _resampling_counts(count) @ values / count
    return np.array([values.mean(axis=0), *np.quantile(means, QUANTILES, axis=0)])


@lru_cache(maxsize=1)
def _resampling_counts(count: int) -> NDArray[np.int64]:
    """How often each resample draws each value, shape (RESAMPLES, count)."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)


def median_interval(values: Array) -> Array:
    """Like `mean_interval`, for the median."""
    if len(values) == 1:
        return _without_interval(values[0])
    drawn = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    ends = np.quantile(np.median(drawn, axis=1), QUANTILES, method="inverted_cdf")
    return np.array([np.median(values), *ends])


def _without_interval(value: Array) -> Array:
    return np.array([value, *np.full((2, *value.shape), np.nan)])


def sign_test(first: Array, second: Array) -> tuple[int, int, float]:
    """Return on how many seeds each is the greater, and the two-sided p. Infinities are allowed."""
    more, less = int((first > second).sum()), int((first < second).sum())
    # Twice the binomial tail. scipy.stats has this test, but takes most of a second to import.
    return more, less, min(2 * float(bdtr(min(more, less), more + less, 0.5)), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values after Holm's correction for multiple comparisons."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(corrected.tolist())
