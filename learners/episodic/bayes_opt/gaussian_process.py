"""Gaussian process regression (Rasmussen and Williams, 2006, chapters 2 and 5)."""

from functools import cached_property

import numpy as np
import scipy

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.kernel import Kernel, Sites, Variances, log_prior

FIT_STEPS = 15
PRIOR_REACH = 3.5
"""How many of its prior's deviations a hyperparameter may stray."""
FAST_DRIFT, MIN_READINGS_FOR_DRIFT = 0.1, 25
"""A variance of the drift, and how many of today's readings can tell that from none."""


class GaussianProcess:
    """The posterior of a function, given readings and hyperparameters.

    Args:
        sites: Where the n readings were made.
        readings: (n,), in any unit.
        scale: The size of change in the readings that the priors count as 1.
        log_hyperparameters: As `Kernel` takes them.
    """

    def __init__(
        self, sites: Sites, readings: Array, scale: float, log_hyperparameters: Array
    ) -> None:
        self.sites, self.readings, self.scale = sites, readings, scale
        self.log_hyperparameters = log_hyperparameters
        self.kernel = Kernel(log_hyperparameters, sites)
        self._offset = readings.mean()
        self._inverse_factor = _inverse_cholesky(self.kernel.gram())
        self._whitened = self._inverse_factor @ (readings - self._offset) / scale

    @classmethod
    def fit(
        cls, sites: Sites, readings: Array, scale: float, relevance: Array, may_drift: bool = False
    ) -> "GaussianProcess":
        """With the most probable hyperparameters.

        The search starts from the prior, so the result depends on the readings alone. But there the
        drift has almost no gradient, and would be taken for noise. So for a quantity that
        `may_drift`, it starts from a fast drift, and lets the readings bring that down.
        """
        means, deviations = log_prior(relevance)
        start = np.zeros(len(means))
        if may_drift and sites.current.sum() >= MIN_READINGS_FOR_DRIFT:
            drift = Variances._fields.index("drift")
            start[drift] = (np.log(FAST_DRIFT) - means[drift]) / deviations[drift]

        def loss(standard: Array) -> tuple[float, Array]:
            process = cls(sites, readings, scale, means + deviations * standard)
            gradient = standard - deviations * process.evidence_gradient()
            return float(standard @ standard) / 2 - process.log_evidence, gradient

        found = scipy.optimize.minimize(
            loss,
            start,
            method="L-BFGS-B",
            jac=True,
            bounds=[(-PRIOR_REACH, PRIOR_REACH)] * len(means),
            options={"maxiter": FIT_STEPS, "maxfun": 2 * FIT_STEPS, "ftol": 1e-4},
        )
        return cls(sites, readings, scale, means + deviations * found.x)

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and variance of today's function, without noise, at (m, d) inputs."""
        cross, prior_variance = self.kernel.with_function(inputs)
        whitened = cross @ self._inverse_factor.T
        variance = prior_variance - np.einsum("ij,ij->i", whitened, whitened)
        mean = self._offset + self.scale * (whitened @ self._whitened)
        return mean, self.scale**2 * np.maximum(variance, 1e-12)

    @property
    def noise_variance(self) -> float:
        """Of one reading, in the readings' unit squared."""
        return self.scale**2 * self.kernel.variances.noise

    @cached_property
    def log_predictives(self) -> Array:
        """(n,), the log density of each reading given those before it."""
        precisions = self._inverse_factor.diagonal() / self.scale
        return np.asarray(np.log(precisions) - (self._whitened**2 + np.log(2 * np.pi)) / 2)

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood of the readings."""
        return float(self.log_predictives.sum())

    def evidence_gradient(self) -> Array:
        """The derivative of `log_evidence` by each log hyperparameter (their equation 5.9)."""
        alpha = self._inverse_factor.T @ self._whitened
        precision = self._inverse_factor.T @ self._inverse_factor
        return self.kernel.gradient(np.outer(alpha, alpha) - precision) / 2

    def leave_one_out_errors(self) -> Array:
        """(n,), how many deviations each reading is from what the others predict (their 5.12)."""
        alpha = self._inverse_factor.T @ self._whitened
        return np.asarray(alpha / np.linalg.norm(self._inverse_factor, axis=0))


def _inverse_cholesky(gram: Array) -> Array:
    factor, failed = scipy.linalg.lapack.dpotrf(gram, lower=True)
    if failed:  # Rounding, where a huge polynomial term dwarfs the noise.
        factor, _ = scipy.linalg.lapack.dpotrf(
            gram + 1e-9 * np.trace(gram) * np.eye(len(gram)), lower=True
        )
    return np.asarray(scipy.linalg.lapack.dtrtri(factor, lower=True)[0])
