"""The tidy-up as a decision process: its spaces, its reward, and when an episode ends.

The tree's skills and the Gymnasium environment both take their rules from here.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.frame import Image
from trialtree.core.spaces import Choice, Masks
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.desk import Supervision
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.motions import SPARE_MOTIONS, Verb
from trialtree.perception.desk.things import Drawer, Loose
from trialtree.perception.desk.view import TOP_VIEW


def action_space(desk: Desk) -> Choice:
    """The choice among a desk's unit motions."""
    return Choice.of("motion", tuple(motion.name for motion in desk.motions))


def observation_space(desk: Desk) -> Masks:
    """The top views of the desk and of its goal, as `stack_with_goal` pairs them."""
    return Masks((2, *TOP_VIEW), len(desk.classes))


def max_motions(desk: Desk) -> int:
    """The default limit for a desk: what the untidiest needs, and the spare motions."""
    shutting = sum(motion.verb in (Verb.CLOSE, Verb.COVER) for motion in desk.motions)
    # An object that could also go under a loose lid needs its drawer only when that lid is on.
    opening = sum(
        any(not any(home.lid for home in desk.homes[thing.name]) for thing in desk.contents(drawer))
        for drawer in desk.of_kind(Drawer)
    )
    return shutting + opening + len(desk.of_kind(Loose)) + SPARE_MOTIONS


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
        observations: Those after the motion, shape (lanes, 2, *TOP_VIEW).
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
