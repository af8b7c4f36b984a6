"""Where to aim, once successes and failures have shown that an objective's targets are not best.

A *site* is a row of parameters, in units, followed by the residuals that they give: the weighted
measurements less their targets.
"""

import numpy as np

from trialtree.core.spaces import Array

PRIOR_SUCCESS = 0.7
"""The prior probability of success at the targets."""
PRIOR_REACH = 10
"""The distance from the targets over which that fades, in length scales."""
MAX_STRETCH = 5
"""A residual that the parameters hardly move has a longer length scale, by up to this factor."""
PARAMETER_SCALE = 1.5
"""The length scale of the parameters, in units. They stand for whatever is not measured."""
COMPONENTS = ((0.25, 1, np.inf), (0.2, 1, PARAMETER_SCALE), (0.15, 5, PARAMETER_SCALE))
"""The kernel's terms: a standard deviation, and length scales for residuals and for parameters."""
OUTCOME_NOISE = 0.3
"""The standard deviation of an outcome, 1 or 0, about its probability."""
CLUSTER_RADIUS, CLUSTER_SCALES = 0.15, 2.5
"""Trials are repeats of each other within so many units, and length scales of the residuals."""
PESSIMISM = 0.5
"""The standard deviations that are taken off a success rate, to choose the surest."""
FEW_REPEATS = 0.2
"""This over the root of a cluster's size is taken off too, since its own centre is uncertain."""
SPREADS = ((0.1, 1), (0.15, 5), (0.35, 1), (0.35, 5))
"""Of each group of random moves: in units, and in bandwidths of the residuals."""
MOVES = 64
"""The moves in each group."""


class SuccessModel:
    """A Gaussian process of the probability of success, over sites.

    Args:
        sites: Those of past trials, with their measured residuals: (trials, site).
        successes: 1 or 0 for each.
        slopes: The residuals' slopes, (parameters, targets). They set the length scales.
        bandwidth: The length scale of a residual that has all of the slope.
        noise: The standard deviation of each residual over repeats of a trial.
    """

    def __init__(
        self, sites: Array, successes: Array, slopes: Array, bandwidth: float, noise: Array
    ) -> None:
        shares = np.linalg.norm(slopes, axis=0) / np.linalg.norm(slopes)
        self._scales = bandwidth / np.maximum(shares, 1 / MAX_STRETCH)
        self._noise = np.minimum(noise / self._scales, 1)
        self._parameters = len(slopes)
        self._sites, self._successes = sites, successes
        gram = self._kernel(sites, sites, 0 * self._noise) + OUTCOME_NOISE**2 * np.eye(len(sites))
        self._precision = np.linalg.inv(gram)
        self._weights = self._precision @ (successes - self._prior(sites))

    def predict(self, sites: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of the success rate of aiming at each site.

        A trial lands around its aim, so the process is averaged over that noise. A narrow band of
        success then counts for less than a wide one.
        """
        cross = self._kernel(sites, self._sites, self._noise)
        explained = np.sum(cross @ self._precision * cross, axis=1)
        variance = self._kernel(sites[:1], sites[:1], np.sqrt(2) * self._noise).item() - explained
        return self._prior(sites) + cross @ self._weights, np.sqrt(np.maximum(variance, 0))

    def surest(self) -> tuple[Array, Array]:
        """Return the centres of the clusters of trials around each success, and their rates.

        The surest comes first. Unlike a site that the slopes predict, a mean of nearby trials has
        about the mean of their residuals.
        """
        scales = np.append([CLUSTER_RADIUS] * self._parameters, CLUSTER_SCALES * self._scales)
        scaled = self._sites / scales
        weights = np.exp(-squared_distances(scaled[self._successes == 1], scaled) / 2)
        sizes = weights.sum(axis=1)
        centres = weights @ self._sites / sizes[:, None]
        rates, deviations = self.predict(centres)
        order = np.argsort(PESSIMISM * deviations + FEW_REPEATS / np.sqrt(sizes) - rates)
        return centres[order], rates[order]

    def distances(self, sites: Array) -> Array:
        """Return how far each site is from the targets, in length scales."""
        return np.asarray(np.linalg.norm(sites[:, self._parameters :] / self._scales, axis=1))

    def _prior(self, sites: Array) -> Array:
        return np.asarray(PRIOR_SUCCESS * np.exp(-((self.distances(sites) / PRIOR_REACH) ** 2) / 2))

    def _kernel(self, rows: Array, columns: Array, noise: Array) -> Array:
        """Return squared-exponential covariances, convolved with Gaussian noise on residuals."""
        size = self._parameters
        apart = squared_distances(rows[:, :size], columns[:, :size])
        total = np.zeros_like(apart)
        for deviation, residual_scale, parameter_scale in COMPONENTS:
            widened = np.hypot(residual_scale, noise)
            scales = self._scales * widened
            squares = squared_distances(rows[:, size:] / scales, columns[:, size:] / scales)
            variance = deviation**2 * np.prod(residual_scale / widened)
            total += variance * np.exp(-(squares + apart / parameter_scale**2) / 2)
        return total


def squared_distances(rows: Array, columns: Array) -> Array:
    """Return the squared distance from each of `rows` to each of `columns`."""
    total = np.zeros((len(rows), len(columns)))  # SciPy's cdist would take 0.4 s to import.
    for row_values, column_values in zip(rows.T, columns.T, strict=True):
        total += np.subtract.outer(row_values, column_values) ** 2
    return total


def random_moves(slopes: Array, bandwidth: float, rng: np.random.Generator) -> Array:
    """Draw changes of a site that follow the slopes, (moves, site).

    Some change the residuals, and some change only the way in which they are reached.
    """
    directions, gains, _ = np.linalg.svd(slopes)
    gains = np.pad(gains, (0, len(slopes) - len(gains))) / bandwidth
    deviations = np.array([1 / np.hypot(1 / units, gains / widths) for units, widths in SPREADS])
    steps = rng.normal(0, deviations.repeat(MOVES, axis=0)) @ directions.T
    return np.hstack([steps, steps @ slopes])
