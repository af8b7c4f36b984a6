"""Learning from a reward alone: a local Gaussian process in a trust region.

As in TuRBO (Eriksson et al., 2019), trials stay near the best so far. The region's size follows how
closely trials crowd there, so it shrinks at a peak and grows along a ridge. Rewards often have a
long tail of disasters, so they are warped first (Snelson et al., 2004).
"""

from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.history import History, Rows
from trialtree.learners.episodic.bayes_opt.regression import Regression
from trialtree.learners.episodic.bayes_opt.surrogate import Cost, Surrogate
from trialtree.learners.forecast import Forecast

MAX_TRIALS, LATEST_TRIALS = 90, 10
MEMORY = 100
"""The centre is the best of this many latest trials, so that it follows a drift."""
MIN_RADIUS, MAX_RADIUS = 0.01, 0.25
CROWD = 1.5
"""The radius reaches this many trials for each parameter."""
EXPLORATION = 1.0
"""In standard deviations: a trial takes this many above the mean, and the best guess below."""


@dataclass(frozen=True)
class Warp:
    """Leaves rewards near the `best` as they are, and takes the logarithm beyond `knee` from it."""

    best: float
    knee: float

    def __call__(self, rewards: Array) -> Array:
        return np.asarray(np.arcsinh((rewards - self.best) / self.knee))

    def inverse(self, warped: Array) -> Array:
        """The rewards that warp to these numbers."""
        return self.best + self.knee * np.sinh(np.clip(warped, -50, 50))


class RewardModel(Surrogate):
    """A Gaussian process of the warped rewards around the best trial of one branch.

    Args:
        history: Completed trials that have a reward.
        branch: The restart to follow.
    """

    def __init__(self, encoding: Encoding, history: History, branch: int) -> None:
        self._encoding = encoding
        members = np.flatnonzero(history.branches == branch)[-MEMORY:]
        judges = members[history.current[members]] if history.current[members].any() else members
        centre = judges[history.rewards[judges].argmax()]
        offsets = encoding(history.points, history.contexts[centre])
        offsets -= offsets[centre]
        distances = np.linalg.norm(offsets, axis=1)
        rows = self._neighbours(distances, centre)
        rewards = history.rewards[rows]
        shortfalls = rewards.max() - rewards
        knee = np.median(shortfalls) or shortfalls.max() or 1
        self._warp = Warp(rewards.max(), knee)
        sites = encoding.sites(history, rows)
        # Zoomed in, so that the priors suit a small neighbourhood as well as the whole space.
        self._centre = sites.inputs[rows == centre][0]
        spread = np.sqrt(np.mean((sites.inputs - self._centre) ** 2))
        self._zoom = 1 / np.clip(4 * spread, MIN_RADIUS, 1)
        sites = replace(sites, inputs=(sites.inputs - self._centre) * self._zoom)
        relevance = np.ones_like(encoding.relevance)
        self._process = Regression(sites, self._warp(rewards), relevance).fit()
        self.anchors = history.points[np.intersect1d(rows, members)]
        size = int(offsets.any(axis=0).sum())
        crowd = np.sort(distances[judges])[int(CROWD * size) :]
        radius = crowd[0] / np.sqrt(max(size, 1)) if len(crowd) else MAX_RADIUS
        self.radius = float(np.clip(radius, MIN_RADIUS, MAX_RADIUS))

    def expected_cost(self, context: Array) -> Cost:
        return self._lower_bound(context, exploration=-EXPLORATION)

    def acquisition(self, context: Array) -> Cost:
        return self._lower_bound(context, EXPLORATION)

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        warped = Forecast.normal(*self._predict(points, context))
        return {"reward": Forecast(*map(self._warp.inverse, vars(warped).values()))}

    def _lower_bound(self, context: Array, exploration: float) -> Cost:
        def cost(points: Array) -> Array:
            mean, variance = self._predict(points, context)
            return np.asarray(-mean - exploration * np.sqrt(variance))

        return cost

    def _predict(self, points: Array, context: Array) -> tuple[Array, Array]:
        return self._process.predict((self._encoding(points, context) - self._centre) * self._zoom)

    @staticmethod
    def _neighbours(distances: Array, centre: int) -> Rows:
        """The centre, the latest trials and those nearest to the centre, in order."""
        priorities = distances.copy()
        # Below 0, since a peak at a bound is tried again and again at a distance of 0.
        priorities[-LATEST_TRIALS:] = priorities[centre] = -1
        return np.sort(np.argsort(priorities, kind="stable")[:MAX_TRIALS])
