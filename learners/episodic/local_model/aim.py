"""Where to aim, once successes and failures have shown that an objective's targets are not best."""

import numpy as np

from trialtree.core.spaces import Array

CANDIDATES = 128
REMEMBERED_TRIALS = 300
HOPE = 0.9
"""The chance of success that is assumed at the targets, before any trial has landed there."""
HOPE_TRIALS = 4
"""How many trials that assumption is worth."""
HOPE_WIDTHS = 6
"""How far from the targets it fades."""


def best_aim(
    aim: Array, misses: Array, successes: Array, width: float, rng: np.random.Generator
) -> Array:
    """The miss near `aim` around which trials succeed most, smoothed over `width`.

    Untried places keep their hope, so an aim that fails moves on and one that succeeds stays.
    """
    misses, successes = misses[-REMEMBERED_TRIALS:], successes[-REMEMBERED_TRIALS:]
    aims = np.vstack([aim, np.zeros_like(aim), rng.normal(aim, width, (CANDIDATES, len(aim)))])
    nearness = np.exp(-np.sum((aims[:, None] - misses) ** 2, axis=2) / (2 * width**2))
    hope = HOPE * np.exp(-np.sum(aims**2, axis=1) / (2 * (HOPE_WIDTHS * width) ** 2))
    chances = (nearness @ successes + HOPE_TRIALS * hope) / (nearness.sum(axis=1) + HOPE_TRIALS)
    return np.asarray(aims[chances.argmax()])
