"""Boxes that tell a stepping learner more than their bounds. Any learner may take them as boxes."""

from collections.abc import Callable
from dataclasses import dataclass

from trialtree.core.spaces import Array, Box


@dataclass(frozen=True, eq=False)
class Scores(Box):
    """Discrete actions as one score each, of which the highest is taken."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GoalObservations(Box):
    """Observations that hold a goal, and the goal that has been achieved so far."""

    achieved: slice
    desired: slice
    reward: Callable[[Array, Array], float]
    """What a step would earn, from the goal achieved by it and any desired goal."""
