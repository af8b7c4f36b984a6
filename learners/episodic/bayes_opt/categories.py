"""Trials that are set aside for the options of a category.

An option may only pay once the numbers are tuned for it, which one trial cannot show. So each gets
some trials of its own, whatever the model expects.
"""

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.learners.episodic.bayes_opt.history import History

MIN_TRIALS = 6
SHARE, HALVING_TRIALS = 0.4, 100
"""The share of trials that is set aside, and the number after which it has halved."""


def is_due_a_category(space: Box, history: History, rng: np.random.Generator) -> bool:
    """Whether the next trial is one of those."""
    share = SHARE / (1 + (len(history) / HALVING_TRIALS) ** 2)
    return bool(space.categorical.any()) and len(history) >= MIN_TRIALS and rng.random() < share


def in_a_neglected_category(
    space: Box, history: History, points: Array, rng: np.random.Generator
) -> Array:
    """The points with one parameter set to an option, which is likelier the less it was tried."""
    index = rng.choice(np.flatnonzero(space.categorical))
    options = np.arange(space.high[index] + 1)
    weights = 1 / (1 + np.sum(history.points[:, index, None] == options, axis=0)) ** 2
    moved = points.copy()
    moved[:, index] = rng.choice(options, p=weights / weights.sum())
    return moved


def is_untried(space: Box, history: History, point: Array) -> bool:
    """Whether the point has an option that no trial has had."""
    return not (history.points == point)[:, space.categorical].any(axis=0).all()
