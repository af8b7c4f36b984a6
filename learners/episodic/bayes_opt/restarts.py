"""When a search has stalled, and which of its branches to follow next.

A stalled search starts a new branch elsewhere. When that stalls too, it goes back to the best
branch, and so on in turn. It is more patient each time.
"""

from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.history import History
from trialtree.learners.problem import Problem

MIN_PROGRESS = 0.3
"""As a share of the gap between the best reward and the typical recent one."""
ELITE = 3
PATIENCE_GROWTH = 1.3
CANDIDATES = 8


class Restarts(NamedTuple):
    """The branch that is being followed, how many restarts there were, and the trials before it."""

    branch: int = 0
    made: int = 0
    began_at: int = 0

    def after(self, problem: Problem, history: History) -> "Restarts":
        """The same, or the next branch if this one has stalled."""
        size = int(problem.space.free.sum() + problem.context.free.sum())
        patience = 8 + size if problem.objective else 20 + 4 * size
        since = history[self.began_at :].completed
        if not has_stalled(since[since.current], int(patience * PATIENCE_GROWTH**self.made)):
            return self
        best = best_branch(history.completed)
        branch = int(history.branches.max()) + 1 if best == self.branch else best
        return Restarts(branch, self.made + 1, len(history))


def fresh_start(problem: Problem, history: History, rng: np.random.Generator) -> Array:
    """Of a few random points, the furthest from all trials."""
    points = np.array([problem.random_point(rng) for _ in range(CANDIDATES)])
    gaps = (points[:, None] - history.points) / problem.unit
    return np.asarray(points[np.linalg.norm(gaps, axis=2).min(axis=1).argmax()])


def has_stalled(branch: History, patience: int) -> bool:
    """Whether the last `patience` trials of a branch had neither a success nor a better reward."""
    if len(branch) < 1.5 * patience or np.nansum(branch.successes[-patience:]):
        return False
    earlier, recent = branch.rewards[:-patience], branch.rewards[-patience:]
    best = earlier[-3 * patience :].max()
    return bool(recent.max() - best <= MIN_PROGRESS * abs(best - np.median(recent)))


def best_branch(history: History) -> int:
    """The branch whose best few rewards are highest, judged in today's world if it has any."""
    history = history[np.isfinite(history.rewards)]
    if history.current.any():
        history = history[history.current]
    branches = np.unique(history.branches)
    elites = [np.sort(history.rewards[history.branches == b])[-ELITE:].mean() for b in branches]
    return int(branches[np.argmax(elites)])
