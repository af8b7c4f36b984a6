"""A motion that a person has shown, and the spline with few via points that comes closest to it."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.drivers.robots.model import RobotModel
from trialtree.drivers.robots.planning import plan_spline, slowing_needed

STILL = np.radians(1.5)
"""A joint that stays within this angle has not moved."""
GRIP_WEIGHT = 0.25
"""The angle in radians that a whole stroke of the gripper counts as."""
MAX_SAMPLES = 400
"""A longer recording is resampled to so many for the fit."""
MIN_INTERVAL = 0.15
"""Between two via points, as a fraction of the mean interval. Closer ones make a spline ring."""


@dataclass(frozen=True, eq=False)
class Demonstration:
    """Measured joint angles over time."""

    times: Array
    """Rising, in seconds, shape (samples,)."""
    angles: Array
    """In radians, shape (samples, joints)."""
    opening: Array | None = None
    """The gripper's, from 0 (closed) to 1 (open), shape (samples,), if it was recorded."""

    def between(self, start: float, end: float) -> "Demonstration":
        """The part between two of its times."""
        kept = (self.times >= start) & (self.times <= end)
        opening = None if self.opening is None else self.opening[kept]
        return Demonstration(self.times[kept], self.angles[kept], opening)

    def trimmed(self) -> "Demonstration":
        """Without the waits before and after the motion. Raises InputError if there is none."""
        if len(self.times) < 4 or np.ptp(self.angles, axis=0).max() < 2.5 * STILL:
            raise InputError("the arm did not move in this recording")
        # An opening of the gripper after the arm has stopped still belongs to the motion.
        grip = np.zeros_like(self.times) if self.opening is None else self.opening * GRIP_WEIGHT
        state = np.column_stack([self.angles, grip])
        left, away = (
            np.flatnonzero(np.abs(state - state[end]).max(axis=1) > STILL) for end in (0, -1)
        )
        # A motion has been under way for a while before it has gone far enough to be noticed.
        first, last = self.times[max(left[0] - 1, 0)], self.times[away[-1] + 1]
        margin = 0.1 * abs(last - first)
        return self.between(min(first, last) - margin, max(first, last) + margin)

    @property
    def release(self) -> float | None:
        """The fraction of its time at which the gripper last opens, if it ends up open."""
        if self.opening is None or np.ptp(self.opening) < 0.2:
            return None
        threshold = self.opening.min() + 0.25 * np.ptp(self.opening)
        if self.opening[-1] <= threshold:
            return None
        opens = self.times[np.flatnonzero(self.opening <= threshold)[-1] + 1]
        return float((opens - self.times[0]) / np.ptp(self.times))


@dataclass(frozen=True, eq=False)
class SplineFit:
    """The via points of a cubic spline from rest to rest, as `plan_spline` plays it."""

    shares: Array
    """The fraction of the whole time at which each point is passed, from 0 to 1."""
    via: Array
    """In radians, shape (points, joints)."""
    duration: float
    """In seconds."""
    errors: Array
    """Each joint's root mean square distance from the demonstration, in radians."""
    slowing: float = 1.0
    """By what factor it is slower than the demonstration, to keep within the arm's limits."""

    def at(self, shares: Array) -> Array:
        """The angles, (n, joints), at fractions of the whole time."""
        return _basis(self.shares, shares) @ self.via


def fit_spline(shown: Demonstration, tolerance: float, max_points: int) -> SplineFit:
    """Fit a spline by least squares, with as few via points as will do, at the best times.

    It begins and ends exactly where the demonstration does.

    Args:
        shown: The demonstration, of which all is fitted.
        tolerance: The root mean square error in radians that each joint should stay within.
        max_points: No more via points are used, even if the error is then larger.
    """
    count, duration = min(len(shown.times), MAX_SAMPLES), float(np.ptp(shown.times))
    recorded = (shown.times - shown.times[0]) / duration
    shares = np.linspace(0, 1, count)
    angles = np.column_stack([np.interp(shares, recorded, joint) for joint in shown.angles.T])

    def solve(weights: Array) -> tuple[Array, Array, Array]:
        """The knots that these log-intervals stand for, the best via points, and the residuals."""
        intervals = np.exp(weights) / np.exp(weights).mean() + MIN_INTERVAL
        knots = np.append(0, np.cumsum(intervals) / intervals.sum())
        basis, ends = _basis(knots, shares), angles[[0, -1]]
        inner = np.linalg.lstsq(basis[:, 1:-1], angles - basis[:, [0, -1]] @ ends)[0]
        via = np.vstack([ends[0], inner, ends[1]])
        return knots, via, basis @ via - angles

    def residuals(weights: Array) -> Array:
        return solve(weights)[2].ravel()

    for points in range(2, max(2, min(max_points, count // 2)) + 1):
        best = scipy.optimize.least_squares(
            residuals, np.zeros(points - 1), bounds=(-2, 2), max_nfev=12
        )
        knots, via, _ = solve(best.x)
        errors = np.sqrt(np.mean((_basis(knots, recorded) @ via - shown.angles) ** 2, axis=0))
        if errors.max() <= tolerance:
            break
    return SplineFit(knots, via, duration, errors)


def within_limits(fit: SplineFit, model: RobotModel, pace: float) -> SplineFit:
    """Move a fit inside the joints' ranges, and slow it until the arm can follow at this pace."""
    low, high = model.joint_range.low + STILL / 3, model.joint_range.high - STILL / 3
    via = fit.via.clip(low, high)
    # Between its via points a spline overshoots them, so shrink it about each joint's mean.
    path, middle = replace(fit, via=via).at(np.linspace(0, 1, MAX_SAMPLES)), via.mean(axis=0)
    excess = np.maximum(
        (path.max(axis=0) - middle) / np.maximum(high - middle, 1e-9),
        (middle - path.min(axis=0)) / np.maximum(middle - low, 1e-9),
    )
    via = middle + (via - middle) / np.maximum(excess, 1)
    needed = slowing_needed(model, plan_spline(model, fit.shares * fit.duration, via), pace)
    slowing = max(1.0, 1.05 * needed)
    return replace(fit, via=via, duration=fit.duration * slowing, slowing=slowing)


def _basis(knots: Array, shares: Array) -> Array:
    """The matrix that takes via points to the clamped spline's values: (shares, knots)."""
    return np.asarray(
        scipy.interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="clamped")(shares)
    )
