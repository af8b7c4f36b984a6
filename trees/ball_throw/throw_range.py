"""Choosing a range of throws for any arm, by the flight of a ball without drag."""

import math
from functools import partial
from itertools import product

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array, Box
from trialtree.drivers.arm import Arm
from trialtree.trees.throwing import is_safe
from trialtree.trees.throwing.envelope import SAMPLES, Envelope, find_throws

DESCENTS = np.radians([45, 70])
"""The min and max angle at which a ball comes down. A basket is narrow to a flatter one."""
MAX_CARRY = 0.7
"""The share of the way to the nearest goal within which the fingers let go."""
ANGLE_SPAN = math.radians(50)
"""The width of the range in each angle. In each speed, it is that joint's limit."""
CENTRES = 40
"""How many ranges are compared."""
PROBES = 3000
"""At how many random throws each is judged."""
NEAR = 0.05
"""The share of its distance by which a probe may miss a goal."""
CHECKED = 8
"""How many of a range's good probes are put to the arm's own checks."""


def throw_range(arm: Arm, goals: Box) -> Array:
    """Return the min and max throw, (2, 6) in degrees, of a range that reaches every goal.

    Of ranges around several lobs at the middle goal, it is the one in which most throws are safe
    and come down steeply at the corner of the goals' range that it serves worst.

    Raises:
        InputError: The arm cannot reach the furthest goal. It names the limit that is in the way.
    """

    def lobs_at(goal: Array, count: int) -> Array:
        job = f"throw to the goal at x = {goal[0]:g}, z = {goal[1]:g}"
        return find_throws(arm, partial(_lobs, goal, goals.low[0]), count, job)

    centres = np.vstack([lobs_at(goals.high, CENTRES // 4), lobs_at(goals.middle, CENTRES)])
    envelope = Envelope.of(arm)
    low, high = np.hstack([envelope.angle_range, [-envelope.speeds, envelope.speeds]])
    span = np.minimum(np.hstack([[ANGLE_SPAN] * 3, envelope.speeds]), high - low)
    corners = np.array(list(product(*zip(goals.low, goals.high, strict=True))))
    offsets = span * np.random.default_rng(0).random((PROBES, len(span)))

    def merit(lowest: Array) -> float:
        probes = lowest + offsets
        probes = probes[envelope.fits(probes)]
        hits = np.array([_comes_down_at(corner, envelope, probes) for corner in corners])
        checked = np.degrees(probes[hits.any(axis=0)][:CHECKED])
        safe = sum(is_safe(arm, throw) for throw in checked)
        return float(safe**2 * (hits.sum(axis=1).min() + 0.01 * hits.sum()))

    lowest = max(np.clip(centres - span / 2, low, high - span), key=merit)
    bounds = np.degrees([lowest, lowest + span])
    return np.array([np.ceil(bounds[0]), np.floor(bounds[1])])


def _lobs(goal: Array, nearest: float, envelope: Envelope) -> Array:
    """Draw poses, descents and wrist speeds, and solve for the other two speeds."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(envelope.angle_range[0], envelope.angle_range[1], (SAMPLES, 3))
    x, z = envelope.point(angles).T
    slope = np.tan(rng.uniform(DESCENTS[0], DESCENTS[1], len(angles)))
    drop = goal[1] - z + slope * (goal[0] - x)  # Below the line along which it sets out.
    good = (x > 0) & (x < MAX_CARRY * nearest) & (drop > 0)
    angles, slope, seconds = angles[good], slope[good], np.sqrt(2 * drop[good] / GRAVITY)
    forward = (goal[0] - x[good]) / seconds
    velocity = np.column_stack([forward, GRAVITY * seconds - slope * forward])

    wrist = envelope.speeds[2] * rng.uniform(-1, 1, (len(angles), 1))
    rates = envelope.velocity_map(angles)
    others = np.linalg.solve(rates[..., :2], (velocity - wrist * rates[..., 2])[..., None])[..., 0]
    throws = np.hstack([angles, others, wrist])
    throws = throws[envelope.fits(throws)]
    return np.asarray(throws[np.abs(throws[:, 3:] / envelope.speeds).max(axis=1).argsort()])


def _comes_down_at(goal: Array, envelope: Envelope, throws: Array) -> Array:
    """Return whether each throw comes down steeply and near the goal."""
    x, z = envelope.point(throws[:, :3]).T
    forward, upward = envelope.plane.finger_velocity(throws[:, :3], throws[:, 3:]).T
    falling = np.sqrt(np.maximum(upward**2 + 2 * GRAVITY * (z - goal[1]), 0))
    miss = x + forward * (upward + falling) / GRAVITY - goal[0]
    steep = falling > np.tan(DESCENTS[0]) * np.abs(forward)
    return np.asarray(steep & (np.abs(miss) < NEAR * goal[0]))
