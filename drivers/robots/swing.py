"""Planning the throwing arm's motions, in radians and seconds.

Each motion follows straight lines in joint space, with all joints starting and arriving together.
So an arm that brakes part of the way along stays on the path that was checked.
"""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.drivers.robots.planar_arm import PlanarArmModel
from trialtree.drivers.robots.trajectory import Trajectory

MIN_RAMP = 0.01
"""The min duration of an acceleration, in seconds."""


def plan_move(model: PlanarArmModel, start: Array, goal: Array) -> Trajectory:
    """Plan a move between two poses, from rest to rest, at the arm's `travel_pace`."""
    pace = model.travel_pace
    return plan_line(start, goal, pace * model.max_speeds, pace * model.max_accelerations)


def plan_line(start: Array, goal: Array, speeds: Array, accelerations: Array) -> Trajectory:
    """Plan a straight move from rest to rest, with a trapezoidal speed profile.

    Args:
        start: Each axis's position at first, (axes,), in any unit.
        goal: Its position at the end.
        speeds: Its max speed, per second.
        accelerations: Its max acceleration, per second squared.
    """
    displacement = goal - start
    # The time until braking begins, if speed alone or acceleration alone were the limit.
    at_speed = np.max(np.abs(displacement) / speeds)
    ramping = np.sqrt(np.max(np.abs(displacement) / accelerations))
    span = max(at_speed, ramping, MIN_RAMP)
    ramp = np.clip(ramping**2 / span, MIN_RAMP, span)  # Rounding can put it beyond the span.
    durations = np.array([ramp, span - ramp, ramp])
    return Trajectory(start, durations, _trapezoid(displacement / span, ramp))


def plan_swing(model: PlanarArmModel, angles: Array, speeds: Array) -> Trajectory:
    """Plan a throw: wind up from the load pose, accelerate, release, follow through and brake.

    Args:
        model: The arm.
        angles: The joints' angles at the release, (3,), in radians.
        speeds: Their speeds at the release, in radians a second.

    Raises:
        LimitError: The swing, or the way back from it, would break a limit or hit the table.
    """
    ramp = _ramp_time(model, speeds)
    wind_up = plan_move(model, model.load_pose, angles - speeds * ramp / 2)
    swing = Trajectory(
        model.load_pose,
        np.concatenate([wind_up.durations, [ramp, model.follow_through, ramp]]),
        np.vstack([wind_up.accelerations, _trapezoid(speeds, ramp)]),
        open_at=max(wind_up.duration + ramp - model.gripper_lead, 0.0),
    )
    model.check(swing)
    model.check(plan_move(model, swing.angles[-1], model.load_pose))  # It must also get back.
    return swing


def plan_brake(model: PlanarArmModel, angles: Array, speeds: Array) -> Trajectory:
    """Plan the quickest stop that keeps to the line along which the joints are moving."""
    ramp = max(float(np.max(np.abs(speeds) / model.max_accelerations)), np.finfo(float).tiny)
    return Trajectory(angles, np.array([ramp]), -speeds[None] / ramp, start_speeds=speeds)


def _ramp_time(model: PlanarArmModel, speeds: Array) -> float:
    """Return the seconds that the slowest joint needs to reach its speed."""
    return max(float(np.max(np.abs(speeds) / model.max_accelerations)), MIN_RAMP)


def _trapezoid(speeds: Array, ramp: float) -> Array:
    """Return the accelerations of three segments: up to `speeds`, cruising, and back to rest."""
    return np.outer([1.0, 0.0, -1.0], speeds / ramp)
