"""Planning motions from rest to rest. Nothing moves here, and `check` a plan for collisions."""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.robots.kinematics import Chain, pose_error
from trialtree.drivers.robots.model import ROUNDING, RobotModel, require_pose
from trialtree.drivers.robots.trajectory import Trajectory

LINE_STEP = 0.015
"""The share of the arm's reach between the points at which a line is solved."""
TURN_STEP = 0.1
"""The tool's max rotation between two such points, in radians."""
STEPS_PER_STAGE = 6
MAX_JOINT_STEP = 0.5
"""Radians between two such points, beyond which the arm is flipping over at a singularity."""
MAX_LINE_DEVIATION = 1e-3
"""In metres."""
PARKED_GAP = 0.005
"""An arm within so many metres of itself or of anything else may be resting there."""
SPLINE_PIECES = 4
"""The number of pieces into which each cubic of a spline is cut, to be played as quadratics."""


def plan_joint_move(
    model: RobotModel, start: ArrayLike, goal: ArrayLike, pace: float = 1.0
) -> Trajectory:
    """The quickest straight line in joint space, with a trapezoidal speed profile.

    Args:
        model: The arm.
        start: Angles in radians, shape (joints,).
        goal: The angles at the end.
        pace: The fraction of the top speeds and accelerations to use.
    """
    start, goal = model.require_angles(start), model.require_angles(goal)
    return plan_straight(start, goal, pace * model.max_speeds, pace * model.max_accelerations)


def plan_straight(start: Array, goal: Array, speeds: Array, accelerations: Array) -> Trajectory:
    """`plan_joint_move` for any axes, given their max speeds and accelerations. All are (axes,)."""
    way = goal - start
    if np.abs(way).max() < 1e-12:
        return Trajectory.still(start)
    progress = _trapezoid(1 / np.abs(way / speeds).max(), 1 / np.abs(way / accelerations).max())
    return Trajectory(start, progress.durations, progress.accelerations * way)


def plan_unfolding(
    model: RobotModel, start: ArrayLike, goal: ArrayLike, pace: float = 1.0
) -> Trajectory:
    """`plan_joint_move`, but an arm that is parked against itself may move some joints first.

    That is tried only if the straight move is not allowed. If nothing is, that one is returned.
    """
    start, goal = model.require_angles(start), model.require_angles(goal)
    straight = plan_joint_move(model, start, goal, pace)
    if model.allows(straight) or model.collisions.is_clear(start[None], PARKED_GAP)[0]:
        return straight
    inner, single = np.tri(len(start), dtype=bool)[-2::-1], np.eye(len(start), dtype=bool)
    for via in np.where(np.vstack([inner, single]), goal, start):
        legs = plan_joint_move(model, start, via, pace).then(
            plan_joint_move(model, via, goal, pace)
        )
        if model.allows(legs):
            return legs
    return straight


def plan_line(
    model: RobotModel,
    start: ArrayLike,
    target: Array,
    speed: float | None = None,
    pace: float = 1.0,
    *,
    exact: bool = False,
) -> Trajectory:
    """Take the TCP along a straight line to a pose without pausing, turning it evenly.

    Args:
        model: The arm.
        start: Angles in radians, shape (joints,).
        target: The TCP's 4×4 pose at the end.
        speed: The TCP's cruising speed in m/s. It is lowered to what the joints allow.
        pace: The fraction of the top speeds and accelerations to use.
        exact: Refuse a speed that the line is too short for, or the joints too slow.

    Raises:
        LimitError: If part of the line is out of reach, or it crosses a singularity.
    """
    start, target = model.require_angles(start), require_pose(target)
    if speed is not None and not speed > 0:
        raise LimitError(f"a line's speed must be above zero, not {speed:g}")
    first = model.forward(start)
    if np.abs(target - first).max() < ROUNDING:
        return Trajectory.still(start)
    curve = _solve_line(model, start, first, target)
    shares = curve.x
    length = float(np.linalg.norm(target[:3, 3] - first[:3, 3]))

    # Rates are in shares of the line. Its bends in joint space may take half the acceleration.
    accelerations = pace * model.max_accelerations
    slopes, bends = np.abs(curve(shares, 1)) + 1e-9, np.abs(curve(shares, 2)) + 1e-9
    wanted = math.inf if speed is None or length < ROUNDING else speed / length
    rate = min(
        wanted, (pace * model.max_speeds / slopes).min(), (accelerations / bends / 2).min() ** 0.5
    )
    progress = _trapezoid(rate, ((accelerations - bends * rate**2) / slopes).min())

    times = progress.subdivided(np.diff(progress.angles[:, 0]) * (len(shares) - 1) - ROUNDING)
    at, rates = progress.at(times)
    line = _within_range(
        model.chain.widened(start), times, curve(at[:, 0]), curve(at[:, 0], 1) * rates
    )
    slowing = max(1.0, slowing_needed(model, line, pace))
    top_speed = length * progress.speeds.max() / slowing
    if exact and speed is not None and top_speed < 0.99 * speed:
        raise LimitError(f"along this line the arm reaches {top_speed:.3g} m/s, not {speed:.3g}")
    return line.slowed(slowing)


def plan_spline(model: RobotModel, times: ArrayLike, via: ArrayLike) -> Trajectory:
    """The cubic spline in joint space through timed via points, at rest at both ends.

    Args:
        model: The arm.
        times: Rising, in seconds, shape (points,). The motion begins at the first.
        via: The angles at those times, (points, joints).
    """
    coarse = Trajectory.through(times, [model.require_angles(row) for row in np.asarray(via)])
    spline = scipy.interpolate.CubicSpline(coarse.times[::2], coarse.angles[::2], bc_type="clamped")
    fine = coarse.subdivided(SPLINE_PIECES / 2)
    return Trajectory.through(fine, spline(fine), spline(fine, 1))


def slowing_needed(model: RobotModel, trajectory: Trajectory, pace: float = 1.0) -> float:
    """The factor for `Trajectory.slowed` that brings a motion exactly to the arm's limits."""
    speed = np.abs(trajectory.speeds / model.max_speeds).max() / pace
    acceleration = np.abs(trajectory.accelerations / model.max_accelerations).max() / pace
    return float(max(speed, acceleration**0.5))


def _within_range(chain: Chain, times: Array, angles: Array, speeds: Array) -> Trajectory:
    """The motion through samples. A joint that would overshoot its limit is kept monotonic."""
    angles = np.clip(angles, chain.low, chain.high)
    trajectory = Trajectory.through(times, angles, speeds)
    lowest, highest = trajectory.extremes
    if not (beyond := (lowest < chain.low) | (highest > chain.high)).any():
        return trajectory
    means = np.pad(np.diff(angles, axis=0) / np.diff(times)[:, None], ((1, 1), (0, 0)))
    slowest = np.minimum(2 * np.maximum(means[:-1], means[1:]), 0)
    fastest = np.maximum(2 * np.minimum(means[:-1], means[1:]), 0)
    return Trajectory.through(
        times, angles, np.where(beyond, speeds.clip(slowest, fastest), speeds)
    )


def _trapezoid(speed: float, acceleration: float) -> Trajectory:
    """The quickest motion of one coordinate from rest at 0 to rest at 1."""
    ramp = min(speed / acceleration, acceleration**-0.5)
    cruise = 1 / (acceleration * ramp) - ramp
    used = [True, cruise > 1e-5, True]
    if not used[1]:
        acceleration = min(acceleration, speed**2)  # Or the triangle's peak would be too fast.
        ramp = acceleration**-0.5
    durations = np.array([ramp, cruise, ramp])[used]
    return Trajectory(
        np.zeros(1), durations, np.array([[acceleration], [0], [-acceleration]])[used]
    )


def _solve_line(
    model: RobotModel, start: Array, first: Array, last: Array
) -> "scipy.interpolate.CubicSpline":
    """The angles, as a function of the share of the way from one pose to another."""
    x, y, z = last[:3, 3]
    line = f"a straight line to ({x:.3f}, {y:.3f}, {z:.3f})"
    way, turn = last[:3, 3] - first[:3, 3], pose_error(first, last)[3:]
    if (length := np.linalg.norm(way) / model.reach) > 2:
        raise LimitError(f"the arm cannot reach the end of {line}")
    steps = max(4, math.ceil(length / LINE_STEP), math.ceil(np.linalg.norm(turn) / TURN_STEP))
    shares = np.linspace(0, 1, steps + 1)
    poses = np.tile(first, (steps + 1, 1, 1))
    poses[:, :3, :3] = (
        first[:3, :3]
        @ scipy.spatial.transform.Rotation.from_rotvec(np.outer(shares, turn)).as_matrix()
    )
    poses[:, :3, 3] += np.outer(shares, way)

    # All points set out together and advance in stages, so that they stay on the start's branch.
    # A joint that starts outside its range may stay there.
    chain = model.chain.widened(start)
    path = np.tile(start, (steps + 1, 1))
    for reached in range(STEPS_PER_STAGE, steps, STEPS_PER_STAGE):
        path, _ = chain.solve(poses[np.arange(steps + 1) * reached // steps], path, 2)
    path, errors = chain.solve(poses, path, 25)
    if not (solved := model.is_reached(errors)).all():
        raise LimitError(f"the arm cannot reach beyond {shares[solved.argmin()]:.0%} of {line}")
    path[0] = start
    curve = scipy.interpolate.CubicSpline(shares, path)
    middles = model.forward(curve(shares[1:] - 0.5 / steps))[:, :3, 3]
    deviation = np.abs(middles - (poses[1:, :3, 3] - way / 2 / steps)).max()
    if np.abs(np.diff(path, axis=0)).max() > MAX_JOINT_STEP or deviation > MAX_LINE_DEVIATION:
        raise LimitError(f"{line} passes too near a singularity of the arm")
    return curve
