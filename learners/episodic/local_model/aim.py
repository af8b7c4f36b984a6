"""Where to aim, once successes and failures have shown that an objective's targets are not best."""

import numpy as np

from trialtree.core.spaces import Array

CANDIDATES = 128
MAX_HISTORY = 300
"""Only this many of the latest trials count."""
PRIOR_SUCCESS = 0.9
"""The prior probability of success at the targets."""
PRIOR_TRIALS = 4
"""The prior's weight, as a number of trials."""
PRIOR_BANDWIDTHS = 6
"""The distance from the targets over which the prior fades, in bandwidths."""


def best_aim(
    aim: Array, residuals: Array, successes: Array, bandwidth: float, rng: np.random.Generator
) -> Array:
    """Return the offset from the targets, near `aim`, at which success is most probable.

    The probability is a kernel regression of the successes on the residuals, with an optimistic
    prior. So an aim that fails moves on to untried offsets, and one that succeeds stays.

    Args:
        aim: The present offset, (targets,).
        residuals: Each trial's weighted measurements less their targets, (trials, targets).
        successes: 1 or 0 for each trial.
        bandwidth: The Gaussian kernel's standard deviation, in the residuals' units.
        rng: Draws the candidates.
    """
    residuals, successes = residuals[-MAX_HISTORY:], successes[-MAX_HISTORY:]
    aims = np.vstack([aim, np.zeros_like(aim), rng.normal(aim, bandwidth, (CANDIDATES, len(aim)))])
    weights = np.exp(-np.sum((aims[:, None] - residuals) ** 2, axis=2) / (2 * bandwidth**2))
    fading = np.exp(-np.sum(aims**2, axis=1) / (2 * (PRIOR_BANDWIDTHS * bandwidth) ** 2))
    prior = PRIOR_SUCCESS * fading
    estimates = (weights @ successes + PRIOR_TRIALS * prior) / (weights.sum(axis=1) + PRIOR_TRIALS)
    return np.asarray(aims[estimates.argmax()])
