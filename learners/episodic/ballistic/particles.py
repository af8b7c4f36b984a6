"""A posterior kept as a population of guesses, a row each, and updated one trial at a time."""

from collections.abc import Callable

import numpy as np

from trialtree.core.spaces import Array

MIN_STRIDE = 0.03


def resample(guesses: Array, log_weights: Array, rng: np.random.Generator) -> Array:
    """Copy each guess as often as its weight deserves, to within one."""
    weights = np.exp(log_weights - log_weights.max())
    marks = (rng.random() + np.arange(len(guesses))) / len(guesses)
    return guesses[np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), marks)]


def bearable_share(log_weights: Array) -> float:
    """How much of this evidence can be taken in at once while a fifth of the guesses survive."""
    for share in 0.5 ** np.arange(12):
        weights = np.exp(share * (log_weights - log_weights.max()))
        if weights.sum() ** 2 > len(weights) / 5 * (weights @ weights):
            break
    return float(share)


def shake(
    guesses: Array, log_density: Callable[[Array], Array], steps: int, rng: np.random.Generator
) -> Array:
    """Metropolis moves that leave the density as it is, so that copies part again.

    The moves are Crank-Nicolson steps around a Gaussian of the population's shape. They go far
    when the posterior is near to that shape, and each has its own stride for when it is not.
    """
    mean, size = guesses.mean(axis=0), guesses.shape[1]
    shape = np.linalg.cholesky(1.2 * np.cov(guesses.T) + 1e-6 * np.eye(size))

    def excess(white: Array) -> Array:
        return np.asarray(log_density(mean + white @ shape.T) + np.sum(white**2, axis=1) / 2)

    white = np.linalg.solve(shape, (guesses - mean).T).T
    standing = excess(white)
    for _ in range(steps):
        strides = MIN_STRIDE ** rng.random((len(white), 1))
        moved = np.sqrt(1 - strides**2) * white + strides * rng.normal(size=white.shape)
        offered = excess(moved)
        taken = -rng.exponential(size=len(white)) < offered - standing
        white[taken], standing[taken] = moved[taken], offered[taken]
    return np.asarray(mean + white @ shape.T)
