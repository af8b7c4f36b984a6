"""The steps of a sequential Monte Carlo sampler: tempering, resampling and rejuvenation.

Particles are an array of shape (particles, dimensions), and log-weights need not be normalised.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array

MIN_ESS_FRACTION = 0.2
"""The effective sample size that a tempering step must keep, as a fraction of the particles."""
MAX_HALVINGS = 12
MIN_STEP_SIZE = 0.03
"""Metropolis step sizes are drawn log-uniformly between this and 1."""
COVARIANCE_INFLATION = 1.2
"""Makes the proposal a little wider than the particles."""
JITTER = 1e-6
"""Keeps the covariance positive definite when many particles are copies."""


def normalised(log_weights: Array) -> Array:
    """Return the weights, which sum to 1."""
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def ess_fraction(log_weights: Array) -> float:
    """Return the effective sample size, as a fraction of the number of particles."""
    weights = normalised(log_weights)
    return float(1 / (len(weights) * weights @ weights))


def tempering_step(log_likelihoods: Array, log_weights: Array | float = 0.0) -> float:
    """Return the largest exponent of 1, 1/2, 1/4... that keeps enough effective sample size."""
    for exponent in 0.5 ** np.arange(MAX_HALVINGS):
        if ess_fraction(log_weights + exponent * log_likelihoods) > MIN_ESS_FRACTION:
            break
    return float(exponent)


def credible_interval(values: NDArray[np.floating], log_weights: Array) -> tuple[float, float]:
    """Return the ends of the central 95% of a quantity that has one value for each particle."""
    weights = normalised(log_weights)
    low, high = np.quantile(values, (0.025, 0.975), weights=weights, method="inverted_cdf")
    return float(low), float(high)


def resample(
    particles: Array, log_weights: Array, rng: np.random.Generator, count: int | None = None
) -> Array:
    """Return `count` equally weighted particles, by default as many, by systematic resampling."""
    count = count or len(particles)
    quantiles = (rng.random() + np.arange(count)) / count
    return particles[np.searchsorted(np.cumsum(normalised(log_weights))[:-1], quantiles)]


def rejuvenate(
    particles: Array, log_density: Callable[[Array], Array], steps: int, rng: np.random.Generator
) -> Array:
    """Return the particles after Metropolis-Hastings moves, which separate resampled copies.

    The proposals are preconditioned Crank-Nicolson steps around a Gaussian fitted to the
    particles. They go far when the target is near to that Gaussian, and each has its own step
    size for when it is not.

    Args:
        particles: Shape (particles, dimensions).
        log_density: The unnormalised log-density of the target, for each row of its argument.
        steps: How many moves to propose for each particle.
        rng: Draws the proposals.
    """
    mean = particles.mean(axis=0)
    covariance = COVARIANCE_INFLATION * np.cov(particles.T) + JITTER * np.eye(len(mean))
    cholesky = np.linalg.cholesky(covariance)

    def log_ratio(whitened: Array) -> Array:
        """The target over the Gaussian, which the proposal leaves invariant."""
        target = log_density(mean + whitened @ cholesky.T)
        return np.asarray(target + np.sum(whitened**2, axis=1) / 2)

    whitened = np.linalg.solve(cholesky, (particles - mean).T).T
    current = log_ratio(whitened)
    for _ in range(steps):
        step_sizes = MIN_STEP_SIZE ** rng.random((len(whitened), 1))
        noise = rng.normal(size=whitened.shape)
        proposals = np.sqrt(1 - step_sizes**2) * whitened + step_sizes * noise
        proposed = log_ratio(proposals)
        log_uniform = -rng.exponential(size=len(whitened))
        accepted = log_uniform < proposed - current
        whitened[accepted] = proposals[accepted]
        current[accepted] = proposed[accepted]
    return np.asarray(mean + whitened @ cholesky.T)
