"""When a search has stalled, and which of its branches to follow next.

A stalled search starts a new branch elsewhere. When that stalls too, it goes back to the best
branch, and so on in turn. It is more patient each time.
"""

import numpy as np

from trialtree.learners.episodic.bayes_opt.history import History

MIN_PROGRESS = 0.3
"""As a share of the gap between the best reward and the typical recent one."""
ELITE = 3


def has_stalled(branch: History, patience: int) -> bool:
    """Whether the last `patience` trials of a branch had neither a success nor a better reward."""
    if len(branch) < 1.5 * patience or np.nansum(branch.successes[-patience:]):
        return False
    earlier, recent = branch.rewards[:-patience], branch.rewards[-patience:]
    best = earlier[-3 * patience :].max()
    return bool(recent.max() - best <= MIN_PROGRESS * abs(best - np.median(recent)))


def best_branch(history: History) -> int:
    """The branch whose best few rewards are highest, judged in today's world if it has any."""
    if history.current.any():
        history = history[history.current]
    branches = np.unique(history.branches)
    elites = [np.sort(history.rewards[history.branches == b])[-ELITE:].mean() for b in branches]
    return int(branches[np.argmax(elites)])
