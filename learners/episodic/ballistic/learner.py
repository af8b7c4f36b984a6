"""Throwing at a goal by Bayesian inference over the sizes of an unknown arm, ball and basket.

The posterior over the unknowns of `BallisticModel` is a set of particles, which sequential Monte
Carlo updates after each hit or failure. Its best throw is the one with the highest posterior
probability of a hit.

That throw alone would keep it near its first hit, where wrong sizes predict as well as the right
ones. So it explores by favouring throws with a high *ceiling*: those that would seldom fail once it
knew how to aim them. Until its first hit it sweeps one kind of throw from short to long.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
import scipy
from pydantic import Field, NonNegativeFloat, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.ballistic.aiming import Aimer
from trialtree.learners.episodic.ballistic.ballistics import (
    OUTLIER_PROBABILITY,
    BallisticModel,
    Float32s,
    Landings,
)
from trialtree.learners.episodic.ballistic.particles import (
    credible_interval,
    ess_fraction,
    normalised,
    rejuvenate,
    resample,
    tempering_step,
)
from trialtree.learners.episodic.scaling import Scaling
from trialtree.learners.learner import Predictor, State, Takes
from trialtree.learners.problem import Problem

MAX_HISTORY = 1000
"""Only this many of the latest trials are kept."""
FULL_MOVES_TRIALS = 100
"""After this many trials, the number of Metropolis moves falls in inverse proportion."""
MIN_MOVES = 8
RESAMPLE_BELOW = 0.7
"""The particles are resampled and moved once their effective fraction falls below this."""
CANDIDATES = 48
"""The throws that are drawn in each round of the search."""
SEARCH_DEVIATIONS = (0.7, 0.25, 0.06)
"""Their standard deviation around the best so far in each round, in normalised parameters."""
NEWTON_STEPS = 2
CENTRING_PARTICLES = 32
"""Half of the candidates are aimed by the median of this many particles."""
FIRST_POWER = 4
"""The power of the ceiling in a throw's score before the first hit, per unit of `boldness`."""
CEILING_POWER = 16
"""The same just after the first hit."""
HALVING_HITS = 80
"""That power has halved after this many hits, and then falls as their inverse square."""
DITHER = 0.5
"""The fraction of the way to a sampled particle's aim that an exploring throw is moved."""
SWEEP_TRIALS = 50
"""After so many failures, a sweep starts again from another throw."""
SWEEP_CANDIDATES = 96
SWEEP_SPAN = 0.45
"""How far short and long a sweep aims, as a fraction of the distance to the goal."""
SWEEP_NEWTON_STEPS = 4
MISS_ERROR = 0.05
"""The fraction of a measured miss that the model's roughness may account for."""
MISS_DEGREES_OF_FREEDOM = 4
"""Those of the Student's t likelihood of a measured miss, whose tails forgive an outlier."""
LOST_BANDWIDTH = 0.5
"""How far around it a lost trial counts against other throws, in normalised inputs."""
MAX_LOST = 3
"""If this many trials are lost before any is completed, the search widens."""


class BallisticSettings(Config):
    """The settings of `ballistic` and `ballistic-miss`."""

    guesses: Annotated[int, Field(ge=64, le=10_000)] = 256
    """The number of particles."""
    moves: Annotated[int, Field(ge=1, le=1000)] = 30
    """Metropolis moves of each particle after resampling. After 100 trials, ever fewer are made."""
    boldness: NonNegativeFloat = 2.5
    """Exploration: how much it favours throws that would seldom fail once they were aimed well."""
    drift: PositiveFloat = 0.3
    """How much a new world may differ, in standard deviations of the first prior."""


class BallisticSearch(Predictor):
    """Infers an unknown arm's ballistics from hits and failures alone."""

    TAKES = Takes.CONTEXT | Takes.SUCCESS
    Settings = BallisticSettings
    settings: BallisticSettings
    _particles: Array
    _log_weights: Array
    _trials: Array
    """For each completed trial: its normalised inputs, its success and its miss."""
    _lost_inputs: Array
    """For each lost trial: its normalised inputs."""
    _lost: int
    """Trials lost since the last completed one."""

    def __init__(
        self, problem: Problem, settings: BallisticSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        if problem.context.names != ("goal_x", "goal_z") or len(problem.space) % 2:
            raise InputError("this learner needs a task that throws at a goal, as ball-throw does")
        self._scaling = Scaling(problem.space, problem.context)
        self._model = BallisticModel(problem.space, problem.context)
        self._reset_to_prior(np.zeros(self._model.dimensions), np.eye(self._model.dimensions))
        self._last_hit = np.zeros(len(problem.space))

    def propose(self, context: Array, explore: bool) -> Array:
        goal = self._scaling.context.normalise(context)
        aimer = Aimer(self._model, *self._scaling.bounds(self.problem.space))
        hits = self._trials[:, -2].sum()
        swept = len(self._trials) % SWEEP_TRIALS
        if explore and not hits and swept and not self._lost:
            inputs, scores = self._sweep(aimer, self._trials[-swept, : len(aimer.low)], goal)
        else:
            power = CEILING_POWER / (1 + (hits / HALVING_HITS) ** 2) if hits else FIRST_POWER
            boldness = self.settings.boldness if explore else 0.0
            inputs, scores = self._search(aimer, goal, boldness * power)
            if boldness and hits:
                self._dither(aimer, inputs[scores.argmax()][None])
        best = self.problem.best(inputs[:, : len(aimer.low)], self._scaling.space, scores, self.rng)
        if explore and self._lost >= MAX_LOST and not len(self._trials):
            return self.problem.widen(best, self._lost, self.rng)
        return best

    def update(self, trial: Trial) -> None:
        miss = trial.measurements["miss"] if "miss" in self.needs() else 0.0
        row = np.array([[*self._scaling.of(trial), bool(trial.success), miss]])
        self._trials = np.vstack([self._trials, row])[-MAX_HISTORY:]
        latest = self._log_likelihoods(row)

        # Tempering: an unlikely outcome, taken in at once, would leave too few distinct particles.
        exponent = 0.0
        while exponent < 1:
            log_likelihoods = latest(self._particles)[:, 0].astype(float)
            step = min(tempering_step(log_likelihoods, self._log_weights), 1 - exponent)
            exponent += step
            self._log_weights = self._log_weights + step * log_likelihoods
            if exponent < 1 or ess_fraction(self._log_weights) < RESAMPLE_BELOW:
                self._resample_and_move(exponent)

        self._lost = 0
        if trial.success:
            self._last_hit = row[0, : len(self._last_hit)]

    def update_lost(self, trial: Trial) -> None:
        """Note a lost trial. It says nothing of the ballistics, but nearby ones may be lost too."""
        self._lost_inputs = np.vstack([self._lost_inputs, self._scaling.of(trial)])[-MAX_HISTORY:]
        self._lost += 1

    def success_probabilities(self, points: Array, context: Array) -> Array:
        landings, deviations = self._predict(self._scaling.inputs(points, context))
        return self._mean(self._model.hit_probabilities(self._particles, landings, deviations))

    def expectation(self, point: Array, context: Array) -> dict[str, tuple[float, float, float]]:
        """The probability of a hit, and the mean miss if the rig measures that.

        Their intervals are the posterior's, so they leave out the noise of one throw.
        """
        landings, deviations = self._predict(self._scaling.inputs(point[None], context))
        each = {"success": self._model.hit_probabilities(self._particles, landings, deviations)}
        if "miss" in self.problem.measurements:
            each["miss"] = landings.miss
        return {
            name: (self._mean(values).item(), *credible_interval(values[:, 0], self._log_weights))
            for name, values in each.items()
        }

    def state(self) -> State:
        return self._scaling.state() | {
            "guesses": self._particles,
            "log_weights": self._log_weights,
            "prior_mean": self._prior_mean,
            "prior_precision": self._prior_precision,
            "trials": self._trials,
            "last_hit": self._last_hit,
            "lost_inputs": self._lost_inputs,
            "lost": np.array([self._lost]),
        }

    def restore(self, state: State) -> None:
        self._particles = state["guesses"]
        self._prior_mean = state["prior_mean"]
        self._prior_precision = state["prior_precision"]
        self._trials = state["trials"]
        self._last_hit = state["last_hit"]
        self._scaling = self._scaling.restored(state)
        self._model = BallisticModel(self._scaling.space, self._scaling.context)
        # Checkpoints of format 1 have none of these.
        self._log_weights = state.get("log_weights", np.zeros(len(self._particles)))
        self._lost_inputs = state.get("lost_inputs", self._trials[:0, :-2])
        self._lost = int(state.get("lost", [0])[0])

    def transfer(self, state: State) -> None:
        """Drop the old trials, and keep their posterior, widened by `drift`, as the new prior."""
        self.restore(state)
        drift = self.settings.drift**2 * np.eye(self._model.dimensions)
        weights = normalised(self._log_weights)
        known = self._particles.shape[1]
        mean, covariance = np.zeros(self._model.dimensions), np.eye(self._model.dimensions)
        mean[:known] = weights @ self._particles
        covariance[:known, :known] = np.cov(self._particles.T, aweights=weights)
        self._reset_to_prior(mean, covariance + drift)

    def _reset_to_prior(self, mean: Array, covariance: Array) -> None:
        self._prior_mean = mean
        self._prior_precision = np.linalg.inv(covariance)
        count = self.settings.guesses
        self._particles = self.rng.multivariate_normal(mean, covariance, count, method="cholesky")
        self._log_weights = np.zeros(count)
        inputs = len(self.problem.space) + len(self.problem.context)
        self._trials = np.empty((0, inputs + 2))
        self._lost_inputs = np.empty((0, inputs))
        self._lost = 0

    def _log_prior(self, particles: Array) -> Array:
        offsets = particles - self._prior_mean
        return np.asarray(-np.sum(offsets @ self._prior_precision * offsets, axis=1) / 2)

    def _resample_and_move(self, exponent: float) -> None:
        """Even out the weights, for a posterior that has this power of the last likelihood."""
        log_likelihoods = self._log_likelihoods(self._trials)
        exponents = np.append(np.ones(len(self._trials) - 1), exponent).astype(np.float32)

        def log_posterior(particles: Array) -> Array:
            return np.asarray(self._log_prior(particles) + log_likelihoods(particles) @ exponents)

        moves = self.settings.moves * min(FULL_MOVES_TRIALS / len(self._trials), 1)
        moves = max(round(moves), min(MIN_MOVES, self.settings.moves))
        resampled = resample(self._particles, self._log_weights, self.rng)
        self._particles = rejuvenate(resampled, log_posterior, moves, self.rng)
        self._log_weights = np.zeros(len(resampled))

    def _log_likelihoods(self, trials: Array) -> Callable[[Array], Float32s]:
        """Return the function from particles to these trials' log-likelihoods, a row for each."""
        model = self._model
        inputs = trials[:, :-2]
        failed = (1 - trials[:, -2]).astype(np.float32)
        measured_miss = trials[:, -1].astype(np.float32)
        features = model.features(inputs)
        _, gradients = model.linearise(self._particles.mean(axis=0), inputs)

        def log_likelihoods(particles: Array) -> Float32s:
            landings = model.landings(particles, features)
            deviations = model.miss_deviations(particles, gradients)
            hit = model.hit_probabilities(particles, landings, deviations)
            terms = np.log(np.abs(hit - failed))  # Bernoulli: p for a hit, 1 − p for a failure.
            if "miss" in self.needs():
                scale = deviations + MISS_ERROR * np.abs(measured_miss)
                errors = (landings.miss - measured_miss) / scale
                degrees = MISS_DEGREES_OF_FREEDOM
                terms -= (degrees + 1) / 2 * np.log1p(errors**2 / degrees) + np.log(scale)
            return np.asarray(terms)

        return log_likelihoods

    def _sweep(self, aimer: Aimer, throw: Array, goal: Array) -> tuple[Array, Array]:
        """Return shorter and longer versions of one throw as inputs, and their scores.

        Failures of one kind of throw rule out one range after another. Failures of unlike throws
        would each rule out a little of something else.
        """
        inputs = aimer.inputs(np.tile(throw, (SWEEP_CANDIDATES, 1)), goal)
        misses = SWEEP_SPAN * self._model.scale * self.rng.uniform(-1, 1, SWEEP_CANDIDATES)
        mean = normalised(self._log_weights) @ self._particles
        aimer.aim(mean, inputs, SWEEP_NEWTON_STEPS, misses)
        return inputs, self._scores(inputs, power=0)

    def _search(self, aimer: Aimer, goal: Array, power: float) -> tuple[Array, Array]:
        """Return throws drawn ever closer around the best so far as inputs, and their scores."""
        model, best = self._model, aimer.inputs(self._last_hit[None], goal)
        size, half = len(self._last_hit), CANDIDATES // 2
        few = resample(self._particles, self._log_weights, self.rng, CENTRING_PARTICLES)
        centres = model.basket_centres(few)
        tried, scores = [], []
        for deviation in SEARCH_DEVIATIONS:
            points = self.rng.normal(best[0, :size], deviation, (CANDIDATES, size))
            inputs = aimer.inputs(points, goal)
            gradients = aimer.aim(few[self.rng.integers(len(few))], inputs, NEWTON_STEPS)
            errors = model.landings(few, model.features(inputs[:half])).miss - centres
            aimer.shorten(inputs[:half], np.median(errors, axis=0), gradients[:half])
            tried.append(np.vstack([inputs, best]))
            scores.append(self._scores(tried[-1], power))
            best = tried[-1][scores[-1].argmax(), None]
        return np.vstack(tried), np.concatenate(scores)

    def _dither(self, aimer: Aimer, inputs: Array) -> None:
        """Move a throw in place towards the aim of one sampled particle: Thompson sampling.

        A throw at the middle of its belief cannot tell failures that are long from those that are
        short. It would take an aim at the rim for a small basket, and never correct it.
        """
        sample = resample(self._particles, self._log_weights, self.rng, 1)
        misses, gradients = self._model.linearise(sample[0], inputs)
        aimer.shorten(inputs, DITHER * (misses - self._model.basket_centres(sample)[0]), gradients)

    def _scores(self, inputs: Array, power: float) -> Array:
        """Return the log of each throw's probability of a hit, times this power of its ceiling."""
        predictions = self._particles, *self._predict(inputs)
        hits = self._mean(self._model.hit_probabilities(*predictions)) * self._completion(inputs)
        ceilings = self._mean(self._model.ceilings(*predictions)) + OUTLIER_PROBABILITY
        return np.asarray(np.log(hits) + power * np.log(ceilings))

    def _predict(self, inputs: Array) -> tuple[Landings, Float32s]:
        """Return how each particle expects each throw to land, and the deviation of its repeats."""
        model, particles = self._model, self._particles
        _, gradients = model.linearise(normalised(self._log_weights) @ particles, inputs)
        landings = model.landings(particles, model.features(inputs))
        return landings, model.miss_deviations(particles, gradients)

    def _mean(self, values: Float32s) -> Array:
        """Return the posterior mean, (throws,), of values of shape (particles, throws)."""
        return np.asarray(normalised(self._log_weights).astype(np.float32) @ values, dtype=float)

    def _completion(self, inputs: Array) -> Array:
        """Estimate each throw's probability of not being lost, by kernel smoothing."""
        if not len(self._lost_inputs):
            return np.ones(len(inputs))

        def count_near(rows: Array) -> Array:
            squares = scipy.spatial.distance.cdist(inputs, rows, "sqeuclidean")
            weights = np.exp(-squares / (2 * LOST_BANDWIDTH**2))
            return np.asarray(weights.sum(axis=1))

        completed = count_near(self._trials[:, :-2])
        return (1 + completed) / (1 + completed + count_near(self._lost_inputs))


class BallisticSearchWithMiss(BallisticSearch):
    """The same inference, which also uses the miss that a camera measures."""

    def needs(self) -> tuple[str, ...]:
        return ("miss",)
