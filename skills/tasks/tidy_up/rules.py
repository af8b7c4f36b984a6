"""The tidy-up as a decision process: its spaces, its reward, and when an episode ends.

The tree's skills and the Gymnasium environment both take their rules from here.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.frame import Image
from trialtree.core.spaces import Choice, Masks
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.desk import Supervision
from trialtree.drivers.tasks.unit_motions import MOTION_NAMES
from trialtree.perception.desk.shapes import DeskClass
from trialtree.perception.desk.view import TOP_VIEW

ACTION_SPACE = Choice.of("motion", MOTION_NAMES)
OBSERVATION_SPACE = Masks((2, *TOP_VIEW), len(DeskClass))
"""The top views of the desk and of its goal, as `stack_with_goal` pairs them."""
MAX_MOTIONS = 8
"""The default limit for a desk. None needs over six, and the referee allows two more."""


def reward(tidy: ArrayLike) -> NDArray[np.float64]:
    """1 for each desk that is tidy, and 0 for the others."""
    return np.asarray(tidy, dtype=float)


def terminated(supervision: Supervision) -> NDArray[np.bool_]:
    """Whether no motion is of use in each lane, because its desk is tidy or is a dead end."""
    return np.asarray(supervision.unnecessary.all(axis=1))


def out_of_motions(motions: float, max_motions: int) -> bool:
    """Whether a desk that has had this many motions, wasted ones included, gets no more."""
    return motions >= max_motions


def step_result(observations: Image, supervision: Supervision, stopped: ArrayLike) -> StepResult:
    """What came of a motion in each lane.

    Args:
        observations: Those after the motion, shape (lanes, *OBSERVATION_SPACE.shape).
        supervision: The teacher's, after the motion.
        stopped: Whether each lane gets no more motions. Unless it terminated, it is truncated.
    """
    finished = terminated(supervision)
    return StepResult(
        observations=observations,
        rewards=reward(supervision.tidy),
        terminated=finished,
        truncated=np.logical_and(stopped, ~finished),
        successes=supervision.tidy,
    )
