"""Joint motion as segments of constant acceleration, which firmware can play on its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A piecewise quadratic motion of several joints, in radians and seconds from its start."""

    start: Array
    """The joints' angles at time 0, (joints,)."""
    durations: Array
    """Each segment's duration, (segments,)."""
    accelerations: Array
    """The joints' accelerations in each segment, (segments, joints)."""
    start_speeds: Array | float = 0.0
    """The joints' speeds at time 0."""
    open_at: float | None = None
    """When the arm's gripper is told to open, if this is a throw."""

    @classmethod
    def still(cls, angles: Array, seconds: float = 0.0) -> "Trajectory":
        """Staying at these angles."""
        return cls(angles, np.array([seconds]), np.zeros((1, len(angles))))

    @classmethod
    def through(
        cls, times: ArrayLike, angles: ArrayLike, speeds: Array | None = None
    ) -> "Trajectory":
        """The motion through timed samples, with two segments between each and the next.

        Args:
            times: Rising, in seconds, shape (samples,). The motion begins at the first.
            angles: At those times, (samples, joints).
            speeds: At those times. By default those of the cubic spline that begins and ends at
                rest.

        Raises:
            LimitError: If there are under two samples, or their times do not rise.
        """
        times, angles = np.asarray(times, dtype=float), np.asarray(angles, dtype=float)
        if times.ndim != 1 or angles.ndim != 2 or not 2 <= len(times) == len(angles):
            raise LimitError("a motion needs two or more samples, each with a time and its angles")
        halves = np.diff(times)[:, None] / 2
        if not (np.isfinite(times).all() and np.isfinite(angles).all() and (halves > 0).all()):
            raise LimitError("a motion's numbers must be finite, and its times must rise")
        if speeds is None:
            from scipy.interpolate import CubicSpline  # It is slow to import.

            speeds = CubicSpline(times, angles, bc_type="clamped")(times, 1)
        middles = np.diff(angles, axis=0) / halves - (speeds[:-1] + speeds[1:]) / 2
        accelerations = np.hstack([middles - speeds[:-1], speeds[1:] - middles]) / halves
        return cls(
            angles[0], halves.repeat(2), accelerations.reshape(-1, angles.shape[1]), speeds[0]
        )

    def slowed(self, factor: float) -> "Trajectory":
        """The same path, taking `factor` times as long."""
        return replace(
            self,
            durations=self.durations * factor,
            accelerations=self.accelerations / factor**2,
            start_speeds=self.start_speeds / factor,
            open_at=None if self.open_at is None else self.open_at * factor,
        )

    def then(self, other: "Trajectory") -> "Trajectory":
        """This motion and then another, which must begin as this one ends."""
        jumps = [other.start - self.angles[-1], other.speeds[0] - self.speeds[-1]]
        if np.abs(jumps).max() > 1e-5:
            raise LimitError("a motion must begin at the angles and speeds where the last one ends")
        return replace(
            self,
            durations=np.concatenate([self.durations, other.durations]),
            accelerations=np.vstack([self.accelerations, other.accelerations]),
            open_at=self.open_at if other.open_at is None else self.duration + other.open_at,
        )

    @property
    def duration(self) -> float:
        """The length of the whole motion, in seconds."""
        return float(self.times[-1])

    @cached_property
    def times(self) -> Array:
        """When each segment begins, and when the last one ends: (segments + 1,)."""
        return np.concatenate([[0.0], np.cumsum(self.durations)])

    @cached_property
    def speeds(self) -> Array:
        """The joints' speeds at `times`, (segments + 1, joints)."""
        gained = np.cumsum(self.accelerations * self.durations[:, None], axis=0)
        return np.vstack([np.zeros_like(self.start), gained]) + self.start_speeds

    @cached_property
    def angles(self) -> Array:
        """The joints' angles at `times`, (segments + 1, joints)."""
        turns = (self.speeds[:-1] + self.speeds[1:]) / 2 * self.durations[:, None]
        return np.vstack([self.start, self.start + np.cumsum(turns, axis=0)])

    @property
    def extremes(self) -> tuple[Array, Array]:
        """Each joint's lowest and highest angle, with those at which it turns back in a segment."""
        before, after = self.speeds[:-1], self.speeds[1:]
        overshoots = np.divide(
            -(before**2),
            2 * self.accelerations,
            out=np.zeros_like(before),
            where=before * after < 0,
        )
        angles = np.vstack([self.angles, self.angles[:-1] + overshoots])
        return angles.min(axis=0), angles.max(axis=0)

    def subdivided(self, pieces: ArrayLike) -> Array:
        """The times that cut each segment into so many equal pieces, rounded up to at least one."""
        counts = np.maximum(np.ceil(pieces), np.ones(len(self.durations)))
        knots = np.concatenate([[0], np.cumsum(counts)])
        return np.interp(np.arange(knots[-1] + 1), knots, self.times)

    def at(self, time: float | Array) -> tuple[Array, Array]:
        """Return the angles and the speeds, each (..., joints), at one time or an array of them.

        Times outside the motion are clamped to its ends.
        """
        held = np.minimum(np.maximum(time, 0.0), self.duration)
        segment = np.searchsorted(self.times[1:-1], held, side="right")
        elapsed = (held - self.times[segment])[..., None]
        speeds = self.speeds[segment] + self.accelerations[segment] * elapsed
        return self.angles[segment] + (self.speeds[segment] + speeds) / 2 * elapsed, speeds
