"""What the throwing tasks share: their roles, and the space of safe throws.

A throw is six parameters: the angles (°) of shoulder, elbow and wrist at the release, and then
their speeds (°/s). They are those of the arm's `ThrowPlane`.
"""

from functools import lru_cache

import numpy as np

from trialtree.core.errors import InputError, LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.arm import Arm
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.robots.planar_arm import JOINTS, PLANAR
from trialtree.drivers.robots.swing import plan_swing
from trialtree.drivers.robots.throw_plane import throw_plane
from trialtree.learners.problem import Problem

Throw = tuple[float, float, float, float, float, float]

ROLES = {"arm": Arm, "gripper": Gripper, "operator": Operator}
NAMES = tuple(f"{joint}_{quantity}" for quantity in ("angle", "speed") for joint in JOINTS)


def throwing_problem(arm: Arm) -> Problem:
    """Return a problem over all of the arm's throws, of which the safe ones are feasible."""
    plane = throw_plane(arm.model)
    speeds = arm.max_pace * arm.model.max_speeds[plane.joints]
    # Rounded, so that a limit comes back from radians as it was written.
    low, high = np.degrees(np.hstack([plane.angle_range, [-speeds, speeds]])).round(9)

    @lru_cache(maxsize=4)  # A learner asks, and then the tree. PlanSwing always plans afresh.
    def is_feasible(*throw: float) -> bool:
        return is_safe(arm, np.array(throw))

    return Problem(Box(NAMES, low, high), feasible=lambda throw: is_feasible(*throw))


def is_planar(arm: Arm) -> bool:
    """Return whether it is an arm of the kind that the tasks' default throws were made for."""
    return arm.settings.model == PLANAR


def is_safe(arm: Arm, throw: Array) -> bool:
    """Return whether the arm can make a throw within its limits and without a collision."""
    return refusal(arm, throw) is None


def refusal(arm: Arm, throw: Array) -> LimitError | None:
    """Return why the arm cannot make a throw, or None if it can."""
    angles, speeds = np.radians(throw).reshape(2, len(JOINTS))
    try:
        plan_swing(arm, angles, speeds)
    except LimitError as error:
        return error
    return None


def require_safe(arm: Arm, throw: Array, setting: str) -> None:
    """Raise InputError, naming the `setting` that gave the throw, unless the arm can make it."""
    if error := refusal(arm, throw):
        raise InputError(
            f"{setting}: this arm cannot throw {throw.tolist()}: {error}{pace_advice(arm)}"
        )


def pace_advice(arm: Arm) -> str:
    """Return a sentence to append to an error if the arm is held below its limits, or nothing."""
    if arm.max_pace == 1:
        return ""
    key = "pace" if is_planar(arm) else "max_pace"
    return f". The arm's {key} is {arm.max_pace:g}: `trialtree calibrate ramp` raises it"
