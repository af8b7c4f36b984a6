"""Bayesian linear regression around one point, from trials in one world or several."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening

from trialtree.core.spaces import Array

OUTLIER_DEVIATIONS = 8.0
"""How many robust standard deviations from the other trials' prediction make an outlier."""
MIN_TRIALS = 5
"""Fewer cannot outvote one of their number."""
LASTING_TRIALS = 4
"""So many outliers in a row are no fault of a sensor: the world has changed."""
MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class LocalFit:
    """outputs ≈ value + offset @ slopes."""

    value: Array
    slopes: Array
    covariance: Array
    """Of each output's slopes, as a share of their variance before any trial."""
    residuals: Array
    """(trials, outputs): each trial's leave-one-out error, over its relative deviation."""


def fit_locally(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """Fit the latest of `worlds`. Variances are relative to that of an unknown slope.

    Each world has its own value, and hands on only its slopes, blurred by `drift`. So no number of
    old trials can outvote a few new ones.
    """
    identity = np.eye(offsets.shape[1])
    slopes = np.zeros((offsets.shape[1], outputs.shape[1]))
    covariance, residuals = identity, np.zeros_like(outputs)
    for count, world in enumerate(np.unique(worlds)):
        rows = worlds == world
        weights = 1 / variances[rows]
        mean_offset = np.average(offsets[rows], axis=0, weights=weights)
        mean_output = np.average(outputs[rows], axis=0, weights=weights)
        centred = offsets[rows] - mean_offset
        weighted = centred.T * weights
        prior = np.linalg.inv(covariance + drift**2 * identity if count else covariance)
        covariance = np.linalg.inv(prior + weighted @ centred)
        slopes = covariance @ (prior @ slopes + weighted @ (outputs[rows] - mean_output))
        leverages = weights * (1 / weights.sum() + np.sum(centred @ covariance * centred, axis=1))
        errors = outputs[rows] - mean_output - centred @ slopes
        residuals[rows] = errors * np.sqrt(weights / np.maximum(1 - leverages, 1e-9))[:, None]
    return LocalFit(mean_output - mean_offset @ slopes, slopes, covariance, residuals)


def fit_robustly(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """As `fit_locally`, without the trials that the others contradict.

    Every call judges all trials anew, so a reading counts again once later ones bear it out.
    """

    def fit_to(rows: NDArray[np.bool_]) -> LocalFit:
        return fit_locally(offsets[rows], outputs[rows], variances[rows], worlds[rows], drift)

    kept = np.ones(len(outputs), dtype=bool)
    fit = fit_to(kept)
    while kept.sum() >= max(MIN_TRIALS, len(kept) * 2 / 3):
        # An outlier bends the fit and so hides itself. Judge by the fit that is made without it.
        sizes = np.abs(fit.residuals)
        scores = _ratios(sizes, _deviations(fit))
        suspects = np.zeros_like(kept)
        suspects[np.flatnonzero(kept)[scores.max(axis=1).argmax()]] = True
        without = fit_to(kept & ~suspects)
        if _ratios(sizes[suspects[kept]], _deviations(without)).max() < OUTLIER_DEVIATIONS:
            break
        kept, fit = kept & ~suspects, without
    lasting = binary_opening(~kept, np.ones(LASTING_TRIALS))
    return fit_to(kept | lasting) if lasting.any() else fit


def _deviations(fit: LocalFit) -> Array:
    """The scale of each output's residuals, which outliers do not inflate."""
    return np.asarray(MAD_TO_DEVIATION * np.median(np.abs(fit.residuals), axis=0))


def _ratios(sizes: Array, deviations: Array) -> Array:
    return np.divide(sizes, deviations, out=np.zeros_like(sizes), where=deviations > 0)
