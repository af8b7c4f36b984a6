"""The covariance of the Gaussian processes, and the priors on its hyperparameters.

With z = x / lengthscales, the function of today's world has

    k(x, x') = constant + linear z·z' + quadratic (z·z')² + matern Matérn52(|z − z'|).

The polynomial terms extrapolate from a few trials, and the Matérn term takes over where they fail.
A reading also carries noise, and the drift since it was made, which is Brownian motion going back
from now. Where some readings are of an older world, today's is that one plus a `difference` with
the same kernel (Kennedy and O'Hagan, 2000).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.learner import Flags

CONSTANT = 1.0
MIN_NOISE = 1e-6


class Variances(NamedTuple):
    """Of each term, for readings that are scaled to a size of about 1."""

    linear: float
    quadratic: float
    matern: float
    noise: float
    remote_noise: float
    """Further noise for each unit of remoteness."""
    drift: float
    """Over 100 trials."""
    difference: float
    """As a share of the older world's variance."""


PRIOR_MEDIANS = Variances(10.0, 1.0, 2.0, 1e-3, 1e-3, 1e-4, 0.03)
PRIOR_DEVIATIONS = Variances(1.5, 2.0, 1.5, 2.5, 2.0, 3.0, 1.5)
"""Of the logarithms."""
LENGTHSCALE, LENGTHSCALE_DEVIATION = 0.4, 0.7
"""The median is this times the root of the number of inputs (Hvarfner et al., 2024)."""


@dataclass(frozen=True, eq=False)
class Sites:
    """Where and when n readings were made."""

    inputs: Array
    """(n, d), with a range of about 1 in each column."""
    ages: Array
    """(n,), in trials."""
    current: Flags
    """(n,), which are of today's world."""
    remoteness: Array
    """(n,), the squared distance of each reading from where the model has to be right."""

    def __getitem__(self, rows: Flags) -> "Sites":
        return Sites(self.inputs[rows], self.ages[rows], self.current[rows], self.remoteness[rows])

    @cached_property
    def differing(self) -> Array:
        """(n,), 1 for a reading that includes the difference from an older world."""
        return np.asarray(self.current & ~self.current.all(), dtype=float)

    @cached_property
    def shared_drift(self) -> Array:
        """(n, n), the covariance of Brownian motion at two ages. An older world stands still."""
        ages = self.ages * self.current / 100
        return np.asarray(np.minimum.outer(ages, ages))


def log_prior(relevance: Array) -> tuple[Array, Array]:
    """The means and deviations of the log hyperparameters.

    Args:
        relevance: (d,), how much each input is expected to matter, with 1 as usual.
    """
    lengthscales = LENGTHSCALE * np.sqrt(np.sum(relevance**2)) / relevance
    deviations = LENGTHSCALE_DEVIATION - np.log(relevance) / 3
    means = np.log([*PRIOR_MEDIANS, *lengthscales])
    return means, np.array([*PRIOR_DEVIATIONS, *deviations])


class Kernel:
    """The covariance of the readings at some sites, with each other and with today's function.

    Args:
        log_hyperparameters: Of the `Variances`, and then of a lengthscale for each input.
    """

    def __init__(self, log_hyperparameters: Array, sites: Sites) -> None:
        values, count = np.exp(log_hyperparameters), len(Variances._fields)
        self.variances = Variances(*values[:count].tolist())
        self._lengthscales = values[count:]
        self._sites = sites
        self._z = sites.inputs / self._lengthscales
        self._norms = np.sum(self._z**2, axis=1)

    def gram(self) -> Array:
        """(n, n), among the readings."""
        v, sites = self.variances, self._sites
        gram = self._across_worlds(self._signal) + v.drift * sites.shared_drift
        gram.flat[:: len(gram) + 1] += MIN_NOISE + v.noise + v.remote_noise * sites.remoteness
        return np.asarray(gram)

    def with_function(self, inputs: Array) -> tuple[Array, Array]:
        """The (m, n) covariance of today's function with the readings, and its (m,) variance."""
        v, differing = self.variances, self._sites.differing
        z = inputs / self._lengthscales
        dots, norms = z @ self._z.T, np.einsum("ij,ij->i", z, z)
        distances = self._distances(dots, norms)
        cross = self._polynomial(dots) + v.matern * _matern(distances, np.exp(-distances))
        own = self._polynomial(norms) + v.matern
        if self._sites.current.all():
            return cross, own
        return cross * (1 + v.difference * differing), own * (1 + v.difference)

    def gradient(self, weights: Array) -> Array:
        """The derivative of sum(weights * gram()) by each log hyperparameter.

        Args:
            weights: (n, n), symmetric.
        """
        v, sites, z = self.variances, self._sites, self._z
        dots, distances, decay = self._pairs
        scaled = self._across_worlds(weights)
        by_squares = scaled * dots
        by_variances = Variances(
            linear=float(np.vdot(scaled, dots)),
            quadratic=float(np.vdot(by_squares, dots)),
            matern=float(np.vdot(scaled, self._correlations)),
            noise=float(np.trace(weights)),
            remote_noise=float(weights.diagonal() @ sites.remoteness),
            drift=float(np.vdot(weights, sites.shared_drift)),
            difference=float(sites.differing @ (weights * self._signal) @ sites.differing),
        )
        by_dots = v.linear * (scaled @ z) + 2 * v.quadratic * (by_squares @ z)
        slopes = 1 + distances
        slopes *= decay
        slopes *= scaled
        by_gaps = 5 / 3 * v.matern * (slopes.sum(axis=1)[:, None] * z - slopes @ z)
        by_lengthscales = 2 * np.sum(z * (by_gaps - by_dots), axis=0)
        return np.concatenate([np.multiply(by_variances, v), by_lengthscales])

    @cached_property
    def _pairs(self) -> tuple[Array, Array, Array]:
        dots = self._z @ self._z.T
        distances = self._distances(dots, self._norms)
        return dots, distances, np.exp(-distances)

    @cached_property
    def _correlations(self) -> Array:
        return _matern(*self._pairs[1:])

    @cached_property
    def _signal(self) -> Array:
        return self._polynomial(self._pairs[0]) + self.variances.matern * self._correlations

    def _across_worlds(self, pairs: Array) -> Array:
        """An (n, n) array, scaled up where both readings include today's difference."""
        differing = self._sites.differing
        if not differing.any():
            return pairs
        return np.asarray(pairs * (1 + np.outer(self.variances.difference * differing, differing)))

    def _distances(self, dots: Array, norms: Array) -> Array:
        """√5 |z − z'|."""
        return np.asarray(np.sqrt(5 * np.abs(norms[:, None] + self._norms - 2 * dots)))

    def _polynomial(self, dots: Array) -> Array:
        return CONSTANT + dots * (self.variances.linear + self.variances.quadratic * dots)


def _matern(distances: Array, decay: Array) -> Array:
    return (1 + distances * (1 + distances / 3)) * decay
