"""Where a trial is expected to keep the measured limits, and not to be lost."""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.gaussian_process import GaussianProcess
from trialtree.learners.episodic.bayes_opt.history import History, measurement_names
from trialtree.learners.episodic.bayes_opt.kernel import PRIOR_MEDIANS
from trialtree.learners.episodic.bayes_opt.safe_set import SafeSet
from trialtree.learners.forecast import Forecast
from trialtree.learners.problem import Problem

EXPLORING_LOSS, GUESSING_LOSS = 0.15, 0.05
"""The probabilities of a lost trial, beyond the usual one, at which a place is to blame."""
CLEAR_SEPARATION = 0.95
"""The share of pairs of a lost and a seen trial that the model must rank rightly."""
LOSS_NOISE = 0.3 / PRIOR_MEDIANS.remote_noise
"""A remoteness that gives a 0 or 1 the prior noise of an uneven coin."""


class Guard:
    """A safe set for each constraint, and a model of where trials are lost.

    Args:
        history: All trials, lost ones too.
    """

    def __init__(self, problem: Problem, encoding: Encoding, history: History) -> None:
        self._encoding = encoding
        self._safe_sets: dict[str, SafeSet] = {}
        for name, limit in problem.constraints.items():
            column = measurement_names(problem).index(name)
            # A trial that was lost may still have measured the force that stopped it.
            known = history[np.isfinite(history.measurements[:, column])]
            if len(rows := encoding.representative_rows(known)):
                sites, readings = encoding.sites(known, rows), known.measurements[rows, column]
                self._safe_sets[name] = SafeSet(limit, encoding, sites, readings)
        self._losses = self._fit_losses(history) if history.lost.any() else None

    def risk(self, points: Array, context: Array, explore: bool = True) -> Array:
        """For (m, parameters) points, (m,) numbers of a size of about 1 that are 0 where safe.

        An exploring trial may be likelier to be lost than the best guess may.
        """
        risk = np.zeros(len(points))
        if not self._safe_sets and not self._losses:
            return risk
        inputs = self._encoding(points, context)
        for safe_set in self._safe_sets.values():
            risk += safe_set.risk(inputs)
        if self._losses:
            process, usual = self._losses
            tolerated = usual + (1 - usual) * (EXPLORING_LOSS if explore else GUESSING_LOSS)
            mean, variance = process.predict(inputs)
            # A place has the benefit of the doubt, or one dropped frame would close it for good.
            risk += (mean - np.sqrt(variance) - tolerated).clip(0)
        return risk

    def expects_safety(self, point: Array, context: Array) -> bool:
        """Whether each limit holds with some room at the mean, however unsure that is."""
        inputs = self._encoding(point[None], context)
        return all(safe_set.expects_room(inputs) for safe_set in self._safe_sets.values())

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        """Of each limited measurement."""
        inputs = self._encoding(points, context)
        return {n: Forecast.normal(*s.process.predict(inputs)) for n, s in self._safe_sets.items()}

    def _fit_losses(self, history: History) -> tuple[GaussianProcess, float]:
        """A regression on 0 and 1, and the usual probability of a loss where trials were seen.

        Its noise takes up the losses that happen anywhere, such as a dropped frame.
        """
        rows = self._encoding.representative_rows(history)
        lost = history.lost[rows]
        sites = self._encoding.sites(history, rows, np.full(len(rows), LOSS_NOISE))
        process = GaussianProcess.fit(sites, lost.astype(float), 0.5, self._encoding.relevance)
        if lost.all():
            return process, 1.0
        fitted = process.predict(sites.inputs)[0]
        # At a clear edge trials crowd on both sides, and the losses there are not the usual ones.
        if lost.sum() >= 3 and np.mean(fitted[lost, None] > fitted[~lost]) >= CLEAR_SEPARATION:
            return process, 0.0
        return process, float(np.clip(np.median(fitted[~lost]), 0, 1))
