"""Fitting a Gaussian process to readings that may be wild, or of a world that is unlike today's.

Both questions are settled by Bayesian model comparison: the readings in question are left out, and
stay out if the model without them explains the data better.
"""

from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.gaussian_process import GaussianProcess
from trialtree.learners.episodic.bayes_opt.kernel import Sites
from trialtree.learners.learner import Flags

OUTLIER_PROBABILITY = 0.002
MAX_OUTLIER_SHARE = 0.2
MAX_OUTLIER_REFITS = 3
SUSPECT_ERROR, GROSS_ERROR = 2.2, 5.0
"""Leave-one-out errors, in deviations."""
SUSPECT_RATIO = 5.0
"""Of the worst error to the median one. It is about 4 in a sound fit."""
ABSURD_RATIO = 200.0
"""Of a reading's distance from the median to that of the next furthest."""
USELESS_PRIOR_PROBABILITY = 0.05
GAIN_DEVIATION, MAX_GAIN = 0.4, 4.0
"""Of the factor from an older world's readings to today's."""
OFFSET, MISFIT = 0.1, 0.03
"""The deviations of their offset and of what neither explains, as shares of the older range."""


@dataclass(frozen=True, eq=False)
class Regression:
    """The readings of one quantity.

    Attributes:
        sites: Where the n readings were made, oldest first.
        readings: (n,).
        relevance: (d,), how much each input is expected to matter.
        reference: A value that the function is expected to reach, such as a target or a limit.
            It gives the prior a scale while the readings are few, or all alike.
        trusted: (n,), readings that are never set aside.
        may_drift: Whether to look for a fast drift, as `GaussianProcess.fit` does.
    """

    sites: Sites
    readings: Array
    relevance: Array
    reference: float | None = None
    trusted: Flags | None = None
    may_drift: bool = False

    def fit(self) -> GaussianProcess:
        """The posterior, given the readings that deserve belief."""
        current = self.sites.current
        joint, kept = self._without_outliers()
        if current.all() or (kept & current).sum() < 3:
            return joint
        alone = self._fit(kept & current)
        # The older readings come first, so this is the evidence for today's given them.
        helped = joint.log_predictives[joint.sites.current].sum()
        return joint if helped > alone.log_evidence + np.log(USELESS_PRIOR_PROBABILITY) else alone

    def fit_like(self, earlier: GaussianProcess) -> GaussianProcess:
        """The posterior with an earlier fit's hyperparameters, which is many times quicker."""
        return self._inliers(earlier)[0]

    def rescaled(self) -> "Regression":
        """With an older world's readings multiplied by the gain that today's readings show.

        That is the scale factor of Kennedy and O'Hagan (2000). A world with less friction or a
        stronger motor changes slopes along with values, which an additive difference learns slowly.
        """
        current = self.sites.current
        if current.all() or not current.any() or (~current).sum() < 3:
            return self
        older = self._fit(~current)
        expected, variance = older.predict(self.sites.inputs[current])
        # Today's readings are the expected ones times a gain, plus an offset and noise.
        spread = np.ptp(older.readings) or older.scale
        covariance = np.diag(variance + older.noise_variance + (MISFIT * spread) ** 2)
        covariance += GAIN_DEVIATION**2 * np.outer(expected, expected) + (OFFSET * spread) ** 2
        weights = np.linalg.solve(covariance, self.readings[current] - expected)
        gain = np.clip(1 + GAIN_DEVIATION**2 * expected @ weights, 1 / MAX_GAIN, MAX_GAIN)
        return replace(self, readings=np.where(current, self.readings, gain * self.readings))

    def _without_outliers(self) -> tuple[GaussianProcess, Flags]:
        """Outliers inflate the noise and so hide each other, until the fit is made without them."""
        kept = np.ones(len(self.readings), bool)
        process = self._fit(kept)
        evidence = process.log_evidence
        for _ in range(MAX_OUTLIER_REFITS):
            if not (suspects := self._suspects(process, kept)).any():
                break
            rival, inliers = self._inliers(self._fit(kept & ~suspects))
            outliers = self._log_outlier_density(self.readings[~inliers], rival).sum()
            if (inliers == kept).all() or rival.log_evidence + outliers <= evidence:
                break
            process, kept, evidence = rival, inliers, rival.log_evidence + outliers
        return process, kept

    def _suspects(self, process: GaussianProcess, kept: Flags) -> Flags:
        if (absurd := self._absurd & kept).any():
            return absurd
        errors = self._errors(process, kept)
        typical = np.median(errors[kept])
        if errors.max() < max(SUSPECT_ERROR, SUSPECT_RATIO * typical):
            return np.zeros_like(kept)
        suspects = np.zeros_like(kept)
        suspects[np.argsort(-errors)[: max(self._max_outliers - np.sum(~kept), 0)]] = True
        return suspects & (errors >= min(errors.max() * 0.6, SUSPECT_RATIO * typical))

    def _inliers(self, fitted: GaussianProcess) -> tuple[GaussianProcess, Flags]:
        """With these hyperparameters, drop the worst of all readings while its error is gross."""
        kept = np.ones(len(self.readings), bool)
        while True:
            sites, readings = self.sites[kept], self.readings[kept]
            process = GaussianProcess(sites, readings, fitted.scale, fitted.log_hyperparameters)
            errors = self._errors(process, kept)
            if errors.max() < GROSS_ERROR or np.sum(~kept) >= self._max_outliers:
                return process, kept
            kept[errors.argmax()] = False

    def _errors(self, process: GaussianProcess, kept: Flags) -> Array:
        """The size of each reading's leave-one-out error, or 0 if it is not open to doubt."""
        errors = np.zeros(len(kept))
        errors[kept] = np.abs(process.leave_one_out_errors())
        return errors if self.trusted is None else errors * ~self.trusted

    @property
    def _absurd(self) -> Flags:
        """Readings of another order than the rest, such as a sensor's error code.

        They set the scale of a fit that includes them, and pass there for noise.
        """
        distances = np.abs(self.readings - np.median(self.readings))
        furthest = np.sort(distances)[-self._max_outliers - 1 :]
        leaps = furthest[1:][(furthest[1:] > ABSURD_RATIO * furthest[:-1]) & (furthest[:-1] > 0)]
        absurd: Flags = distances >= leaps.min(initial=np.inf)
        return absurd if self.trusted is None else absurd & ~self.trusted

    @property
    def _max_outliers(self) -> int:
        return int(MAX_OUTLIER_SHARE * len(self.readings))

    def _fit(self, kept: Flags) -> GaussianProcess:
        readings = self.readings[kept]
        centre = readings.mean() if self.reference is None else self.reference
        scale = float(np.sqrt(np.mean((readings - centre) ** 2))) or 1.0
        return GaussianProcess.fit(
            self.sites[kept], readings, scale, self.relevance, self.may_drift
        )

    @staticmethod
    def _log_outlier_density(readings: Array, others: GaussianProcess) -> Array:
        """An outlier may be anything: it is a Cauchy draw on the scale of the other readings."""
        standard = (readings - np.median(others.readings)) / others.scale
        return np.asarray(np.log(OUTLIER_PROBABILITY / (np.pi * others.scale * (1 + standard**2))))
