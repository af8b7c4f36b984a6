"""Planning a throw on any arm, in radians and seconds.

Each part follows a straight line in joint space, with all joints starting and arriving together.
So an arm that brakes part of the way along stays on the path that was checked.
"""

from dataclasses import replace

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.drivers.robots.throw_plane import throw_plane
from trialtree.drivers.robots.trajectory import Trajectory

MIN_RAMP = 0.01
"""The min duration of an acceleration, in seconds."""
LEAD_IN = 0.02
"""Seconds for which a swing stands still at first."""


def plan_swing(
    arm: Arm, angles: Array, speeds: Array, paces: tuple[float, float] | None = None
) -> Trajectory:
    """Plan a throw: wind up from home, accelerate, release, follow through and brake.

    Args:
        arm: One that has a `throw_plane`.
        angles: The plane angles at the release, (3,), in radians.
        speeds: Their speeds at the release, in radians a second.
        paces: Those of the wind-up and of the swing. By default the rig's `pace` and `max_pace`.

    Raises:
        LimitError: The arm would refuse the swing, or the way back from it.
    """
    if not np.isfinite([angles, speeds]).all():
        raise LimitError("the throw has a value that is not a number")
    model, settings = arm.model, arm.settings
    pace, max_pace = paces or (settings.pace, arm.max_pace)
    angles, speeds = throw_plane(model).to_model(angles, speeds)
    ramp = float(ramp_time(speeds, max_pace * model.max_accelerations))
    start = angles - speeds * ramp / 2
    wind_up = Trajectory.still(model.home, LEAD_IN).then(
        plan_joint_move(model, model.home, start, pace)
    )
    durations = np.array([ramp, settings.follow_through, ramp])
    swing = wind_up.then(Trajectory(start, durations, np.outer([1, 0, -1], speeds / ramp)))
    swing = replace(swing, open_at=max(wind_up.duration + ramp - settings.gripper_lead, 0.0))
    arm.check(swing)
    arm.check(plan_joint_move(model, swing.angles[-1], model.home, pace))  # It must also get back.
    return swing


def ramp_time(speeds: Array, accelerations: Array) -> Array:
    """The seconds that the slowest joint needs to reach its speed, for speeds (..., joints)."""
    return np.asarray(np.maximum(np.max(np.abs(speeds) / accelerations, axis=-1), MIN_RAMP))


def plan_brake(angles: Array, speeds: Array, accelerations: Array) -> Trajectory:
    """Plan the quickest stop that keeps to the line along which the joints are moving."""
    ramp = max(float(np.max(np.abs(speeds) / accelerations)), np.finfo(float).tiny)
    return Trajectory(angles, np.array([ramp]), -speeds[None] / ramp, start_speeds=speeds)
