"""Learning from one bit without a context: a Gaussian process classifier.

With no context to follow there is no ridge to trace, only one place to find. Its surroundings
often succeed part of the time, and the search must climb from there. So the probability of a
success is Φ(f) for a smooth f, whose posterior comes from expectation propagation (Rasmussen and
Williams, 2006, section 3.6), and trials go where an upper confidence bound on f is highest.
"""

import numpy as np
import scipy

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.history import History
from trialtree.learners.episodic.bayes_opt.surrogate import Cost, Surrogate
from trialtree.learners.forecast import Forecast

PRIOR_MEAN, PRIOR_VARIANCE = -3.5, 7.0
"""Of f. Far from any trial, a success is unlikely."""
LENGTHSCALES = (0.05, 0.15, 0.25)
"""As shares of a range. The one with the most evidence is used."""
WORLD_CORRELATION = 0.8
"""Between f in an older world and in today's."""
MEMORY = 1000
"""The trials over which f may drift away."""
EXPLORATION, SETTLED_EXPLORATION = 2.3, 1.0
"""The deviations from the mean of f to its bound, before and after a good place is known."""
GOOD_PROBABILITY = 0.93
SWEEPS, DAMPING = 10, 0.6
RADIUS = 0.3


class ProbitPosterior:
    """A Gaussian approximation to f at some points, given a success or a failure at each.

    Args:
        covariance: The prior's, (n, n). Its mean is `PRIOR_MEAN`.
        successes: (n,).

    Attributes:
        log_evidence: The log probability of each outcome given all the others, summed.
    """

    def __init__(self, covariance: Array, successes: Array) -> None:
        signs = np.where(successes, 1.0, -1.0)
        # The natural parameters of the site approximations, one Gaussian for each outcome.
        precisions, shifts = np.zeros((2, len(signs)))
        for _ in range(SWEEPS):
            self._condition(covariance, precisions, shifts)
            mean, variance = self.predict(covariance)
            cavity_variance = 1 / (1 / variance - precisions)
            cavity_mean = cavity_variance * ((mean - PRIOR_MEAN) / variance - shifts)
            spread = np.sqrt(1 + cavity_variance)
            z = signs * (cavity_mean + PRIOR_MEAN) / spread
            hazard = np.exp(-(z**2) / 2 - scipy.special.log_ndtr(z)) / np.sqrt(2 * np.pi)
            curvature = hazard * (z + hazard) / spread**2
            shrinkage = 1 - cavity_variance * curvature
            precisions += DAMPING * (curvature / shrinkage - precisions)
            pull = signs * hazard / spread + cavity_mean * curvature
            shifts += DAMPING * (pull / shrinkage - shifts)
        self._condition(covariance, precisions, shifts)
        self.log_evidence = float(scipy.special.log_ndtr(z).sum())

    def predict(self, cross_covariance: Array) -> tuple[Array, Array]:
        """The mean and variance of f at m points, from their prior covariance, (m, n)."""
        explained = np.sum((cross_covariance @ self._whitening.T) ** 2, axis=1)
        return PRIOR_MEAN + cross_covariance @ self._weights, PRIOR_VARIANCE - explained

    def _condition(self, covariance: Array, precisions: Array, shifts: Array) -> None:
        roots = np.sqrt(precisions)
        factor = scipy.linalg.cholesky(
            np.eye(len(roots)) + np.outer(roots, roots) * covariance, lower=True
        )
        self._whitening = scipy.linalg.solve_triangular(factor, np.diag(roots), lower=True)
        self._weights = shifts - self._whitening.T @ (self._whitening @ (covariance @ shifts))


class Classifier(Surrogate):
    """Searches around the successes, or anywhere while there are none.

    Args:
        history: Completed trials.
    """

    def __init__(self, encoding: Encoding, history: History) -> None:
        self._encoding = encoding
        rows = encoding.representative_rows(history)
        self._sites = sites = encoding.sites(history, rows)
        successes = history.successes[rows] == 1
        self.anchors = history.points[rows[successes] if successes.any() else rows]
        self.radius = RADIUS if successes.any() else 1.0
        self._correlation_with_today = _correlation(sites.ages, sites.current)
        between = _correlation(
            sites.ages - sites.ages[:, None], sites.current == sites.current[:, None]
        )
        distances = scipy.spatial.distance.cdist(sites.inputs, sites.inputs, "sqeuclidean")
        fits = {
            scale: ProbitPosterior(between * _kernel(distances, scale), successes)
            for scale in LENGTHSCALES
        }
        self._lengthscale = max(fits, key=lambda scale: fits[scale].log_evidence)
        self._posterior = fits[self._lengthscale]

    def expected_cost(self, context: Array) -> Cost:
        def cost(points: Array) -> Array:
            mean, variance = self._predict(points, context)
            return np.asarray(-mean / np.sqrt(1 + variance))

        return cost

    def acquisition(self, context: Array) -> Cost:
        settled = self.forecast(self.anchors, context)["success"].expected.max() > GOOD_PROBABILITY
        exploration = SETTLED_EXPLORATION if settled else EXPLORATION

        def cost(points: Array) -> Array:
            mean, variance = self._predict(points, context)
            return np.asarray(-mean - exploration * np.sqrt(variance))

        return cost

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        mean, variance = self._predict(points, context)
        latent, ndtr = Forecast.normal(mean, variance), scipy.special.ndtr
        probability = ndtr(mean / np.sqrt(1 + variance))
        return {"success": Forecast(probability, ndtr(latent.low), ndtr(latent.high))}

    def _predict(self, points: Array, context: Array) -> tuple[Array, Array]:
        distances = scipy.spatial.distance.cdist(
            self._encoding(points, context), self._sites.inputs, "sqeuclidean"
        )
        covariance = self._correlation_with_today * _kernel(distances, self._lengthscale)
        return self._posterior.predict(covariance)


def _kernel(squared_distances: Array, lengthscale: float) -> Array:
    return np.asarray(PRIOR_VARIANCE * np.exp(-squared_distances / (2 * lengthscale**2)))


def _correlation(trials_apart: Array, same_world: np.ndarray) -> Array:
    return np.asarray(
        np.exp(-np.abs(trials_apart) / MEMORY) * np.where(same_world, 1, WORLD_CORRELATION)
    )
