"""Planning an arm's motions.

Each motion follows straight lines in joint space, with all joints starting and arriving together.
So an arm that brakes part of the way along stays on the path that was checked.
"""

import numpy as np

from trialtree.core.spaces import Array
from trialtree.drivers.robots.planar_arm import PlanarArmModel
from trialtree.drivers.robots.trajectory import Trajectory

SHORTEST_RAMP = 0.01


def plan_move(model: PlanarArmModel, start: Array, goal: Array) -> Trajectory:
    """From rest to rest, at the travel pace."""
    pace = model.travel_pace
    return plan_line(start, goal, pace * model.max_speeds, pace * model.max_accelerations)


def plan_line(start: Array, goal: Array, speeds: Array, accelerations: Array) -> Trajectory:
    """From rest to rest within these limits: speed up, cruise, slow down."""
    turn = goal - start
    # The time until braking begins, if speed alone or acceleration alone were the limit.
    at_speed = np.max(np.abs(turn) / speeds)
    ramping = np.sqrt(np.max(np.abs(turn) / accelerations))
    span = max(at_speed, ramping, SHORTEST_RAMP)
    ramp = np.clip(ramping**2 / span, SHORTEST_RAMP, span)  # Rounding can put it beyond the span.
    return Trajectory(start, np.array([ramp, span - ramp, ramp]), _trapezium(turn / span, ramp))


def plan_swing(model: PlanarArmModel, angles: Array, speeds: Array) -> Trajectory:
    """The throw that lets go at these angles and speeds, or LimitError if it is not safe.

    From the load pose the arm winds up, speeds up until the release, follows through and brakes.
    """
    ramp = _ramp_time(model, speeds)
    wind_up = plan_move(model, model.load_pose, angles - speeds * ramp / 2)
    swing = Trajectory(
        model.load_pose,
        np.concatenate([wind_up.durations, [ramp, model.follow_through, ramp]]),
        np.vstack([wind_up.accelerations, _trapezium(speeds, ramp)]),
        open_at=max(wind_up.duration + ramp - model.gripper_lead, 0.0),
    )
    model.check(swing)
    model.check(plan_move(model, swing.angles[-1], model.load_pose))  # It must also get back.
    return swing


def plan_brake(model: PlanarArmModel, angles: Array, speeds: Array) -> Trajectory:
    """The quickest stop that keeps to the line along which the joints are moving."""
    ramp = max(float(np.max(np.abs(speeds) / model.max_accelerations)), np.finfo(float).tiny)
    return Trajectory(angles, np.array([ramp]), -speeds[None] / ramp, start_speeds=speeds)


def _ramp_time(model: PlanarArmModel, speeds: Array) -> float:
    """The joint that needs longest to reach its speed sets the time for all."""
    return max(float(np.max(np.abs(speeds) / model.max_accelerations)), SHORTEST_RAMP)


def _trapezium(speeds: Array, ramp: float) -> Array:
    return np.outer([1.0, 0.0, -1.0], speeds / ramp)
