"""Trials that are set aside for the options of a category.

An option may only pay once the numbers are tuned for it, which one trial cannot show. So each gets
some trials of its own, whatever the model expects. Under constraints, so do the next values of an
integer whose steps are too long for the safe set ever to reach.
"""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.episodic.bayes_opt.encoding import UNITS_IN_RANGE
from trialtree.learners.episodic.bayes_opt.history import History
from trialtree.learners.episodic.bayes_opt.safe_set import STEP
from trialtree.learners.learner import Flags
from trialtree.learners.problem import Problem

MIN_TRIALS = 6
SHARE, HALVING_TRIALS = 0.4, 100
"""The share of trials that is set aside, and the number after which it has halved."""


def optional(problem: Problem) -> Flags:
    """Which parameters have their values tried in this way."""
    coarse = problem.space.integer & (STEP * UNITS_IN_RANGE * problem.unit < 1)
    return problem.space.categorical | (coarse & bool(problem.constraints))


def is_due_an_option(problem: Problem, history: History, rng: np.random.Generator) -> bool:
    """Whether the next trial is one of those."""
    share = SHARE / (1 + (len(history) / HALVING_TRIALS) ** 2)
    return bool(optional(problem).any()) and len(history) >= MIN_TRIALS and rng.random() < share


def with_a_neglected_option(
    problem: Problem, history: History, ranked: Array, rng: np.random.Generator
) -> Array:
    """The points with one parameter set to an option, which is likelier the less it was tried.

    Args:
        ranked: (k, parameters), best first. An integer stays within one of the best point's.
    """
    space, index = problem.space, rng.choice(np.flatnonzero(optional(problem)))
    options = np.arange(space.low[index], space.high[index] + 1)
    if space.integer[index]:
        options = options[np.abs(options - space.snap(ranked[0])[index]) <= 1]
    weights = 1 / (1 + np.sum(history.points[:, index, None] == options, axis=0)) ** 2
    moved = ranked.copy()
    moved[:, index] = rng.choice(options, p=weights / weights.sum())
    return moved


def is_untried(problem: Problem, history: History, point: Array) -> bool:
    """Whether the point has an option that no trial has had."""
    return not (history.points == point)[:, optional(problem)].any(axis=0).all()
