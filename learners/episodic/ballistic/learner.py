"""Throwing at a goal by Bayesian inference over the sizes of an unknown arm, ball and basket.

A hit says that the ball came down at the goal, and a failure that it did not. Either rules out some
guesses at the arm. Each throw is the one that most of the remaining guesses expect to score, which
also makes it steep and forgiving.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.spatial.distance import cdist

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.ballistic.ballistics import Ballistics
from trialtree.learners.episodic.ballistic.particles import bearable_share, resample, shake
from trialtree.learners.episodic.scaling import Scaling
from trialtree.learners.learner import Predictor, State, Takes
from trialtree.learners.problem import Problem

REMEMBERED_TRIALS = 1000
CANDIDATES = 96
SEARCH_SPREADS = (0.7, 0.25, 0.06)
MIN_GAIN = 0.1
MISS_ERROR = 0.05
"""The share of a measured miss that the model's roughness may account for."""
LOST_WIDTH = 0.5
"""How far around it a lost trial speaks against other throws, in normalised inputs."""
MAX_LOST = 3
"""After so many lost trials in a row, it looks beyond the throws that it favours."""


class BallisticSettings(Config):
    guesses: Annotated[int, Field(ge=64, le=10_000)] = 256
    moves: Annotated[int, Field(ge=1, le=1000)] = 30
    """Metropolis moves of each guess after a trial. Fewer are made as trials come to say less."""
    boldness: NonNegativeFloat = 2.5
    """How readily it follows one hopeful guess instead of them all."""
    drift: PositiveFloat = 0.3
    """How much a new world may differ, as a share of what was unknown at first."""


class BallisticSearch(Predictor):
    """Infers an unknown arm's ballistics from hits and failures alone."""

    TAKES = Takes.CONTEXT | Takes.SUCCESS
    Settings = BallisticSettings
    settings: BallisticSettings
    _guesses: Array
    _trials: Array
    """A row of normalised inputs, success and miss for each."""
    _lost_inputs: Array
    """A row of normalised inputs for each trial that was lost."""
    _lost: int
    """Trials lost since the last completed one."""

    def __init__(
        self, problem: Problem, settings: BallisticSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        if problem.context.names != ("goal_x", "goal_z") or len(problem.space) % 2:
            raise InputError("this learner needs a task that throws at a goal, as ball-throw does")
        self._scaling = Scaling(problem.space, problem.context)
        self._model = Ballistics(problem.space, problem.context)
        self._begin(np.zeros(self._model.unknowns), np.eye(self._model.unknowns))
        self._last_hit = np.zeros(len(problem.space))

    def propose(self, context: Array, explore: bool) -> Array:
        goal = self._scaling.context.normalise(context)
        points, chances = self._search(self._guesses, goal)
        if explore:
            # The throw that all guesses agree on may be a poor one near an early hit. So the more
            # that one guess expects to gain elsewhere, the more often it has its way.
            one = self._guesses[self.rng.integers(len(self._guesses), size=1)]
            bold_points, bold_chances = self._search(one, goal)
            gain = bold_chances.max() - chances.max()
            if self.rng.random() < self.settings.boldness * (gain - MIN_GAIN):
                points, chances = bold_points, bold_chances
        best = self.problem.best(points, self._scaling.space, chances, self.rng)
        if explore and self._lost >= MAX_LOST and not len(self._trials):
            return self.problem.widen(best, self._lost, self.rng)
        return best

    def update(self, trial: Trial) -> None:
        miss = trial.measurements["miss"] if "miss" in self.needs() else 0.0
        row = np.array([[*self._scaling.of(trial), bool(trial.success), miss]])
        earlier, latest = self._evidence(self._trials), self._evidence(row)
        moves = max(round(self.settings.moves * 100 / max(len(self._trials), 100)), 3)
        # A surprise is taken in by parts, or it would leave too few guesses to recover from.
        taken = 0.0
        while taken < 1:
            log_weights = latest(self._guesses)
            share = min(bearable_share(log_weights), 1 - taken)
            taken += share

            def log_density(guesses: Array, taken: float = taken) -> Array:
                return self._log_prior(guesses) + earlier(guesses) + taken * latest(guesses)

            survivors = resample(self._guesses, share * log_weights, self.rng)
            self._guesses = shake(survivors, log_density, moves, self.rng)
        self._trials = np.vstack([self._trials, row])[-REMEMBERED_TRIALS:]
        self._lost = 0
        if trial.success:
            self._last_hit = row[0, : len(self._last_hit)]

    def update_lost(self, trial: Trial) -> None:
        """It says nothing of the ballistics, but throws near it may be lost too."""
        inputs = np.vstack([self._lost_inputs, self._scaling.of(trial)])
        self._lost_inputs, self._lost = inputs[-REMEMBERED_TRIALS:], self._lost + 1

    def chances(self, points: Array, context: Array) -> Array:
        return self._chances(self._guesses, self._scaling.inputs(points, context))

    def state(self) -> State:
        return self._scaling.state() | {
            "guesses": self._guesses,
            "prior_mean": self._prior_mean,
            "prior_precision": self._prior_precision,
            "trials": self._trials,
            "last_hit": self._last_hit,
            "lost_inputs": self._lost_inputs,
            "lost": np.array([self._lost]),
        }

    def restore(self, state: State) -> None:
        self._guesses, self._trials = state["guesses"], state["trials"]
        self._prior_mean, self._prior_precision = state["prior_mean"], state["prior_precision"]
        self._last_hit, self._scaling = state["last_hit"], self._scaling.restored(state)
        self._model = Ballistics(self._scaling.space, self._scaling.context)
        # Checkpoints of format 1 have neither.
        self._lost_inputs = state.get("lost_inputs", self._trials[:0, :-2])
        self._lost = int(state.get("lost", [0])[0])

    def transfer(self, state: State) -> None:
        """The old trials go, and what they showed becomes a prior that new ones can overrule."""
        self.restore(state)
        blur = self.settings.drift**2 * np.eye(self._model.unknowns)
        self._begin(self._guesses.mean(axis=0), np.cov(self._guesses.T) + blur)

    def _begin(self, mean: Array, covariance: Array) -> None:
        self._prior_mean, self._prior_precision = mean, np.linalg.inv(covariance)
        count = self.settings.guesses
        self._guesses = self.rng.multivariate_normal(mean, covariance, count, method="cholesky")
        self._trials = np.empty((0, len(self.problem.space) + len(self.problem.context) + 2))
        self._lost_inputs, self._lost = self._trials[:, :-2], 0

    def _log_prior(self, guesses: Array) -> Array:
        offsets = guesses - self._prior_mean
        return np.asarray(-np.sum(offsets @ self._prior_precision * offsets, axis=1) / 2)

    def _evidence(self, trials: Array) -> Callable[[Array], Array]:
        """The log-likelihood of these trials, for each of any guesses."""
        model, (inputs, (hit, miss)) = self._model, (trials[:, :-2], trials.T[-2:])
        throws, slopes = model.throws(inputs), model.slopes(self._guesses.mean(axis=0), inputs)
        failed, measured = (1 - hit).astype(np.float32), miss.astype(np.float32)

        def log_likelihood(guesses: Array) -> Array:
            landings, scatter = model.landings(guesses, throws), model.scatter(guesses, slopes)
            terms = np.log(np.abs(model.chances(guesses, landings, scatter) - failed))
            if self.needs():  # Student's t with four degrees, which forgives a wild reading.
                spread = scatter + MISS_ERROR * np.abs(measured)
                errors = (landings.miss - measured) / spread
                terms -= 2.5 * np.log1p(errors**2 / 4) + np.log(spread)
            return np.asarray(terms.sum(axis=1), dtype=float)

        return log_likelihood

    def _search(self, guesses: Array, goal: Array) -> tuple[Array, Array]:
        """Normalised throws, drawn ever closer around the best, and their chances."""
        best, tried, chances = self._within(self._last_hit), [], []
        for spread in SEARCH_SPREADS:
            points = self._within(self.rng.normal(best, spread, (CANDIDATES, len(best))))
            inputs = np.hstack([points, np.tile(goal, (CANDIDATES, 1))])
            aimed = self._aimed(guesses[self.rng.integers(len(guesses))], inputs)
            inputs = np.vstack([aimed, np.append(best, goal)])
            tried.append(inputs[:, : len(best)])
            chances.append(self._chances(guesses, inputs) * self._completion(inputs))
            best = tried[-1][chances[-1].argmax()]
        return np.vstack(tried), np.concatenate(chances)

    def _chances(self, guesses: Array, inputs: Array) -> Array:
        model = self._model
        scatter = model.scatter(guesses, model.slopes(guesses.mean(axis=0), inputs))
        chances = model.chances(guesses, model.landings(guesses, model.throws(inputs)), scatter)
        return np.asarray(chances.mean(axis=0), dtype=float)

    def _completion(self, inputs: Array) -> Array:
        """For each throw, the share of trials near it that were completed, and 1 where none is."""
        if not len(self._lost_inputs):
            return np.ones(len(inputs))
        completed, lost = (
            np.exp(-cdist(inputs, rows, "sqeuclidean") / (2 * LOST_WIDTH**2)).sum(axis=1)
            for rows in (self._trials[:, :-2], self._lost_inputs)
        )
        return np.asarray((1 + completed) / (1 + completed + lost))

    def _aimed(self, guess: Array, inputs: Array) -> Array:
        """The throws moved, by Newton's method, to where this guess expects no miss."""
        model, size = self._model, len(self.problem.space)
        for _ in range(3):
            slopes = model.slopes(guess, inputs)
            [misses] = model.landings(guess[None], model.throws(inputs)).miss
            steps = slopes * (misses / (np.sum(slopes**2, axis=1) + 1e-9))[:, None]
            inputs[:, :size] = self._within(inputs[:, :size] - np.clip(steps, -0.5, 0.5))
        return inputs

    def _within(self, points: Array) -> Array:
        return np.clip(points, *self._scaling.bounds(self.problem.space))


class BallisticSearchWithMiss(BallisticSearch):
    """The same inference, which also uses the miss that a camera measures."""

    def needs(self) -> tuple[str, ...]:
        return ("miss",)
