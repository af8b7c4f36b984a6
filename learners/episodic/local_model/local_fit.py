"""Bayesian linear regression around one point, from trials in one world or several."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening

from trialtree.core.spaces import Array

CUTOFFS = (1.0, 1.5, 2, 3, 4, 6)
"""For each round of reweighting, how many robust standard deviations make a trial an outlier.

The first rounds are harsh, so outliers cannot vouch for each other. The last is lenient.
"""
SHARPNESS = 6
"""How abruptly a trial loses its weight beyond the cutoff."""
MIN_DEVIATION = 0.3
"""The least that an output's errors are taken to scatter, as a share of what the model expects."""
MIN_TRIALS = 4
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
    errors: Array
    """(trials, outputs): each trial's outputs, less what a fit without that trial predicts."""
    error_variances: Array
    """(trials,): the relative variance of each such prediction."""


def fit_locally(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """Fit the latest of `worlds`. Variances are relative to that of an unknown slope.

    Each world has its own value, and hands on only its slopes, blurred by `drift`. So no number of
    old trials can outvote a few new ones.
    """
    identity = np.eye(offsets.shape[1])
    slopes = np.zeros((offsets.shape[1], outputs.shape[1]))
    covariance, errors, error_variances = identity, np.zeros_like(outputs), np.zeros(len(outputs))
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
        fitted_variances = 1 / weights.sum() + np.sum(centred @ covariance * centred, axis=1)
        gains = 1 / np.maximum(1 - weights * fitted_variances, 1e-9)  # 1 / (1 − leverage)
        errors[rows] = (outputs[rows] - mean_output - centred @ slopes) * gains[:, None]
        error_variances[rows] = fitted_variances * gains
    return LocalFit(mean_output - mean_offset @ slopes, slopes, covariance, errors, error_variances)


def fit_robustly(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """As `fit_locally`, but discounting the trials that the others contradict.

    This is iteratively reweighted least squares on leave-one-out errors, so that an outlier cannot
    hide by bending the fit. A trial counts again as soon as later ones bear it out.
    """
    fit = fit_locally(offsets, outputs, variances, worlds, drift)
    if len(outputs) < MIN_TRIALS:
        return fit
    for cutoff in CUTOFFS:
        sizes = np.abs(fit.errors) / np.sqrt(variances + fit.error_variances)[:, None]
        # Noiseless readings would make an outlier of any trial, so the slopes set a floor.
        floors = MIN_DEVIATION * np.sqrt(np.mean(fit.slopes**2, axis=0)) + 1e-12
        deviations = np.maximum(MAD_TO_DEVIATION * np.median(sizes, axis=0), floors)
        inflation = 1 + (np.max(sizes / deviations, axis=1) / cutoff) ** SHARPNESS
        if cutoff == CUTOFFS[-1]:
            inflation[binary_opening(inflation > 2, np.ones(LASTING_TRIALS, dtype=bool))] = 1
        fit = fit_locally(offsets, outputs, variances * np.minimum(inflation, 1e18), worlds, drift)
    return fit
