"""What the throwing tasks share: their roles, and the space of safe throws.

A throw is six parameters: the angles (°) of shoulder, elbow and wrist at the release, and then
their speeds (°/s).
"""

from functools import partial

import numpy as np

from trialtree.core.errors import InputError, LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.planar_arm import JOINTS, PlanarArmModel
from trialtree.drivers.robots.swing import plan_swing
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.learners.problem import Problem

Throw = tuple[float, float, float, float, float, float]

ROLES = {"arm": ThrowingArm, "gripper": Gripper, "operator": Operator}
NAMES = tuple(f"{joint}_{quantity}" for quantity in ("angle", "speed") for joint in JOINTS)


def throwing_problem(rig: Rig) -> Problem:
    """Return a problem over all of the arm's throws, of which the safe ones are feasible."""
    model = rig.device("arm", ThrowingArm).settings
    # Rounded, so that a limit comes back from radians as it was written.
    low = np.degrees([*model.min_angles, *-model.max_speeds]).round(9)
    high = np.degrees([*model.max_angles, *model.max_speeds]).round(9)
    return Problem(Box(NAMES, low, high), feasible=partial(is_safe, model))


def is_safe(model: PlanarArmModel, throw: Array) -> bool:
    """Return whether the arm can make a throw within its limits and clear of the table."""
    return _refusal(model, throw) is None


def require_safe(rig: Rig, throw: Array, setting: str) -> None:
    """Raise InputError, naming the `setting` that gave the throw, unless the arm can make it."""
    refusal = _refusal(rig.device("arm", ThrowingArm).settings, throw)
    if refusal:
        raise InputError(
            f"{setting}: this arm cannot throw {throw.tolist()}: {refusal}{pace_advice(rig)}"
        )


def pace_advice(rig: Rig) -> str:
    """Return a sentence to append to an error if the arm's `pace` is below 1, or else nothing."""
    pace = rig.device("arm", ThrowingArm).settings.pace
    return f". The arm's pace is {pace:g}: `trialtree calibrate ramp` raises it" if pace < 1 else ""


def _refusal(model: PlanarArmModel, throw: Array) -> LimitError | None:
    try:
        plan_swing(model, *np.radians(throw).reshape(2, len(JOINTS)))
    except LimitError as error:
        return error
    return None
