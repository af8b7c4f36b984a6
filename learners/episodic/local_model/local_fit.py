"""Bayesian linear regression around one point, from trials in one world or several."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array

CUTOFFS = (1.0, 1.5, 2, 3, 4, 6)
"""For each round of reweighting, how many robust standard deviations make a trial an outlier.

The first rounds are harsh, so outliers cannot vouch for each other. The last is lenient.
"""
SHARPNESS = 6
"""How abruptly a trial loses its weight beyond the cutoff."""
MAX_RATIO = 1e30
"""A cap against overflow. It still leaves no weight to a sensor's error value, such as 3.4e38."""
MIN_DEVIATION = 0.3
"""A floor on an output's standard deviation, as a fraction of what the model expects."""
MIN_TRIALS = 4
"""With fewer trials than this, none is taken for an outlier."""
CHANGE_TRIALS = 4
"""This many outliers in a row are no fault of a sensor: the world has changed."""
MAD_TO_DEVIATION = 1.4826
"""A normal distribution's standard deviation over its median absolute deviation."""


@dataclass(frozen=True)
class LocalFit:
    """The posterior of a linear model: outputs ≈ value + offset @ slopes."""

    value: Array
    """(outputs,): the outputs at no offset."""
    slopes: Array
    """(parameters, outputs): the transposed Jacobian."""
    covariance: Array
    """(parameters, parameters): that of each output's slopes, relative to their prior variance."""
    errors: Array
    """(trials, outputs): the leave-one-out errors."""
    error_variances: Array
    """(trials,): the relative variance of each leave-one-out prediction."""


def fit_locally(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """Fit a linear model of the latest world.

    Each world has its own value, and hands on only its slopes, as a prior for the next. So no
    number of old trials can outweigh a few new ones.

    Args:
        offsets: Each trial's parameters less the point of interest, (trials, parameters).
        outputs: Shape (trials, outputs).
        variances: Each trial's noise variance, relative to the prior variance of a slope.
        worlds: The number of each trial's world. The highest is the latest.
        drift: The standard deviation of a slope's change between worlds, relative to its prior's.
    """
    identity = np.eye(offsets.shape[1])
    slopes = np.zeros((offsets.shape[1], outputs.shape[1]))
    covariance = identity
    errors = np.zeros_like(outputs)
    error_variances = np.zeros(len(outputs))
    for count, world in enumerate(np.unique(worlds)):
        rows = worlds == world
        weights = 1 / variances[rows]
        mean_offset = weights @ offsets[rows] / weights.sum()
        mean_output = weights @ outputs[rows] / weights.sum()
        centred = offsets[rows] - mean_offset
        weighted = centred.T * weights
        prior_precision = np.linalg.inv(covariance + drift**2 * identity if count else covariance)
        covariance = np.linalg.inv(prior_precision + weighted @ centred)
        slopes = covariance @ (prior_precision @ slopes + weighted @ (outputs[rows] - mean_output))
        fitted_variances = 1 / weights.sum() + np.sum(centred @ covariance * centred, axis=1)
        leverages = weights * fitted_variances
        leave_one_out = 1 / np.maximum(1 - leverages, 1e-9)
        errors[rows] = (outputs[rows] - mean_output - centred @ slopes) * leave_one_out[:, None]
        error_variances[rows] = fitted_variances * leave_one_out
    return LocalFit(mean_output - mean_offset @ slopes, slopes, covariance, errors, error_variances)


def fit_robustly(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """Fit as `fit_locally` does, but down-weight the trials that the others contradict.

    This is iteratively reweighted least squares on leave-one-out errors, so that an outlier cannot
    hide by bending the fit. A trial counts again as soon as later ones bear it out.
    """
    fit = fit_locally(offsets, outputs, variances, worlds, drift)
    if len(outputs) < MIN_TRIALS or not offsets.size:
        return fit
    for cutoff in CUTOFFS:
        standardised = np.abs(fit.errors) / np.sqrt(variances + fit.error_variances)[:, None]
        # Noiseless readings would make an outlier of any trial, so the slopes set a floor.
        floors = MIN_DEVIATION * np.sqrt(np.mean(fit.slopes**2, axis=0)) + 1e-12
        deviations = np.maximum(MAD_TO_DEVIATION * np.median(standardised, axis=0), floors)
        ratios = np.minimum(np.max(standardised / deviations, axis=1) / cutoff, MAX_RATIO)
        inflation = 1 + ratios**SHARPNESS
        if cutoff == CUTOFFS[-1]:
            window = np.ones(CHANGE_TRIALS)
            run_starts = np.convolve(inflation > 2, window, "valid") == CHANGE_TRIALS
            in_long_runs = np.convolve(run_starts, window) > 0
            inflation[in_long_runs] = 1
        fit = fit_locally(offsets, outputs, variances * inflation, worlds, drift)
    return fit
