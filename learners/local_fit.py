"""Bayesian linear regression around one point, from trials in one world or several."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array


@dataclass(frozen=True)
class LocalFit:
    """outputs ≈ value + offset @ slopes."""

    value: Array
    slopes: Array
    covariance: Array
    """Of each output's slopes, as a share of their variance before any trial."""


def fit_locally(
    offsets: Array, outputs: Array, variances: Array, worlds: NDArray[np.int64], drift: float
) -> LocalFit:
    """Fit the latest of `worlds`. Variances are relative to that of an unknown slope.

    Each world has its own value, and hands on only its slopes, blurred by `drift`. So no number of
    old trials can outvote a few new ones.
    """
    identity = np.eye(offsets.shape[1])
    slopes = np.zeros((offsets.shape[1], outputs.shape[1]))
    covariance = identity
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
    return LocalFit(mean_output - mean_offset @ slopes, slopes, covariance)
