"""A throw as a learner sees it: three angles and three speeds at the release, in degrees."""

from functools import partial

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.arm import ThrowingArm
from trialtree.drivers.arm_model import JOINTS, ArmModel
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.swing import plan_swing
from trialtree.learners.problem import Problem

Throw = tuple[float, float, float, float, float, float]

ROLES = {"arm": ThrowingArm, "gripper": Gripper, "operator": Operator}
NAMES = tuple(f"{joint}_{quantity}" for quantity in ("angle", "speed") for joint in JOINTS)


def throwing_problem(rig: Rig) -> Problem:
    """The arm's whole range, and the test of whether a throw in it is safe."""
    model = rig.device("arm", ThrowingArm).settings
    low = np.degrees([*model.min_angles, *-model.max_speeds])
    high = np.degrees([*model.max_angles, *model.max_speeds])
    return Problem(Box(NAMES, low, high), feasible=partial(is_safe, model))


def is_safe(model: ArmModel, throw: Array) -> bool:
    try:
        plan_swing(model, *np.radians(throw).reshape(2, len(JOINTS)))
    except LimitError:
        return False
    return True
