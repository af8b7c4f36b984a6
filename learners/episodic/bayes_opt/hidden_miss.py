"""Learning from one bit: a success means that a hidden miss was small.

A classifier sees successes as a thin ridge, which takes it many trials to trace. But behind the
ridge is a miss that is smooth, nearly linear, and changes sign across it. Here that miss has two
components, each a linear function plus random Fourier features (Rahimi and Recht, 2007), and each
with an unknown amplitude. A task with only one way to miss leaves the second small.

The posterior is a population of particles. After each trial they are reweighted, resampled, and
rejuvenated by Hamiltonian Monte Carlo (Gilks and Berzuini, 2001; Neal, 2011).
"""

from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.kernel import Sites

PARTICLES = 96
FOURIER_FEATURES = 32
LENGTHSCALE = 1.0
CONSTANT, SLOPE, BEND = 0.5, 1.0, 0.3
"""Prior deviations of the terms of a miss, in units of its amplitude."""
DRIFT, DIFFERENCE = 0.005, 0.1
"""The same for the change over 100 trials, and for the change from an older world."""
LOG_AMPLITUDES, LOG_AMPLITUDE_DEVIATIONS = np.log([20.0, 0.5]), np.array([0.7, 1.5])
"""An amplitude is in tolerances: a miss of 1 succeeds half the time."""
MAX_PROBABILITY = 0.97
MIN_PROBABILITY = 1e-4
"""Of a success, so that a false reading rules nothing out."""
SUCCESS_VARIANCE = 0.4
"""Of the misses of successful trials."""
MOVES, LEAPFROG_STEPS = 4, 6


@dataclass(frozen=True, eq=False)
class HiddenMiss:
    """The posterior over the miss."""

    frequencies: Array
    """(d + 1, Fourier features), of which the last row is the phases."""
    weights: Array
    """(particles, 2, features), standard normal in the prior."""
    log_amplitudes: Array
    """(particles, 2)."""

    @classmethod
    def prior(cls, size: int, rng: np.random.Generator) -> "HiddenMiss":
        """For `size` inputs."""
        frequencies = rng.normal(0, 1 / LENGTHSCALE, (size + 1, FOURIER_FEATURES))
        frequencies[-1] = rng.uniform(0, 2 * np.pi, FOURIER_FEATURES)
        weights = rng.normal(size=(PARTICLES, 2, 2 * (size + 1) + FOURIER_FEATURES + 1))
        amplitudes = rng.normal(LOG_AMPLITUDES, LOG_AMPLITUDE_DEVIATIONS, (PARTICLES, 2))
        return cls(frequencies, weights, amplitudes)

    def success_probabilities(self, inputs: Array) -> Array:
        """(particles, m), each particle's probability of a success today at (m, d) inputs."""
        features = self._features(inputs)
        weights = self.weights[..., : features.shape[1]]
        return _probabilities(_misses(weights, self.log_amplitudes, features))

    def updated(self, sites: Sites, successes: Array, rng: np.random.Generator) -> "HiddenMiss":
        """The posterior given these trials, of which only the last is new."""
        probabilities = self.success_probabilities(sites.inputs[-1:])[:, 0]
        likelihoods = probabilities if successes[-1] else 1 - probabilities
        # A particle survives by its likelihood. One that does not is replaced by a weighted draw.
        count = len(likelihoods)
        survives = rng.random(count) * likelihoods.max() < likelihoods
        draws = rng.choice(count, count, p=likelihoods / likelihoods.sum())
        chosen = np.where(survives, np.arange(count), draws)
        sampler = Sampler(self._site_features(sites), successes)
        weights, amplitudes = self.weights[chosen], self.log_amplitudes[chosen]
        # A surprise leaves few survivors, which need longer to spread out again.
        for _ in range(MOVES * (3 if likelihoods.mean() < 0.1 else 1)):
            weights, amplitudes = sampler.move(weights, amplitudes, rng)
        return replace(self, weights=weights, log_amplitudes=amplitudes)

    def transferred(self, rng: np.random.Generator) -> "HiddenMiss":
        """The prior of a new world, in which what was today's miss is the older world's."""
        size, weights = len(self.frequencies), self.weights.copy()
        weights[..., -size:] = rng.normal(size=weights[..., -size:].shape)
        weights[..., :size] -= DIFFERENCE * weights[..., -size:]
        return replace(self, weights=weights)

    def _features(self, inputs: Array) -> Array:
        waves = np.cos(inputs @ self.frequencies[:-1] + self.frequencies[-1])
        bends = BEND * np.sqrt(2 / waves.shape[1]) * waves
        return np.hstack([SLOPE * inputs, np.full((len(inputs), 1), CONSTANT), bends])

    def _site_features(self, sites: Sites) -> Array:
        """Today's features, then those of the drift and of the older world's difference."""
        today = self._features(sites.inputs)
        drift = DRIFT * sites.ages * sites.current / 100
        difference = DIFFERENCE * today[:, : len(self.frequencies)] * ~sites.current[:, None]
        return np.column_stack([today, drift, difference])


class Sampler:
    """Markov moves that leave the posterior unchanged.

    A success pins the miss near 0, much as a Gaussian reading of 0 would. The moves are made in
    coordinates that whiten that Gaussian, so that one step size suits every direction.
    """

    def __init__(self, features: Array, successes: Array) -> None:
        self._successes = successes > 0
        pinned = features[self._successes]
        self._stiffness, self._axes = np.linalg.eigh(pinned.T @ pinned / SUCCESS_VARIANCE)
        self._features = features @ self._axes

    def move(
        self, weights: Array, log_amplitudes: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A Hamiltonian move of the weights, and then a Metropolis move of the amplitudes."""
        white = weights @ self._axes / self._widths(log_amplitudes)
        white, energy = self._hamiltonian_move(white, log_amplitudes, rng)
        offered = rng.normal(log_amplitudes, 0.3 * rng.random((len(white), 2)) * [1, 3])
        accepted = self._energy(white, offered) - energy < rng.exponential(size=len(white))
        log_amplitudes = np.where(accepted[:, None], offered, log_amplitudes)
        return white * self._widths(log_amplitudes) @ self._axes.T, log_amplitudes

    def _hamiltonian_move(
        self, white: Array, log_amplitudes: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        widths = self._widths(log_amplitudes)
        step = 0.4 * 0.1 ** rng.random((len(white), 1, 1))
        first_momentum = rng.normal(size=white.shape)
        moved, momentum = white.copy(), first_momentum.copy()
        for _ in range(LEAPFROG_STEPS):
            moved += step / 2 * momentum
            momentum -= step * widths * self._gradient(moved * widths, log_amplitudes)
            moved += step / 2 * momentum
        before, after = (self._energy(each, log_amplitudes) for each in (white, moved))
        kinetic = np.sum(momentum**2 - first_momentum**2, axis=(1, 2)) / 2
        accepted = after - before + kinetic < rng.exponential(size=len(white))
        return np.where(accepted[:, None, None], moved, white), np.where(accepted, after, before)

    def _widths(self, log_amplitudes: Array) -> Array:
        stiffness = np.exp(2 * log_amplitudes)[..., None] * np.abs(self._stiffness)
        return np.asarray(1 / np.sqrt(1 + stiffness))

    def _energy(self, white: Array, log_amplitudes: Array) -> Array:
        """Minus the log posterior density of the whitened weights and the log amplitudes."""
        widths = self._widths(log_amplitudes)
        probabilities = _probabilities(_misses(white * widths, log_amplitudes, self._features))
        standard = (log_amplitudes - LOG_AMPLITUDES) / LOG_AMPLITUDE_DEVIATIONS
        return np.asarray(
            np.sum((white * widths) ** 2 / 2 - np.log(widths), axis=(1, 2))
            + np.sum(standard**2, axis=1) / 2
            - np.log(np.where(self._successes, probabilities, 1 - probabilities)).sum(axis=1)
        )

    def _gradient(self, weights: Array, log_amplitudes: Array) -> Array:
        """Of the energy, by the weights."""
        misses = _misses(weights, log_amplitudes, self._features)
        squares = misses[:, 0] ** 2 + misses[:, 1] ** 2
        window = 1 / (1 + squares * squares * squares)
        slopes = (6 * MAX_PROBABILITY * (squares * window) ** 2) / (
            MIN_PROBABILITY + MAX_PROBABILITY * window - ~self._successes
        )
        pulls = (slopes[:, None] * misses).reshape(-1, len(self._successes)) @ self._features
        return np.asarray(
            weights + np.exp(log_amplitudes)[..., None] * pulls.reshape(weights.shape)
        )


def _misses(weights: Array, log_amplitudes: Array, features: Array) -> Array:
    """(particles, 2, m)."""
    scaled = (np.exp(log_amplitudes)[..., None] * weights).reshape(-1, weights.shape[-1])
    return (scaled @ features.T).reshape(len(weights), 2, -1)


def _probabilities(misses: Array) -> Array:
    """A window that is flat within a miss of 1, and falls off as its sixth power."""
    squares = misses[:, 0] ** 2 + misses[:, 1] ** 2
    return np.asarray(MIN_PROBABILITY + MAX_PROBABILITY / (1 + squares * squares * squares))
