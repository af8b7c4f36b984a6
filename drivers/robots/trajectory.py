"""Joint motion as segments of constant acceleration, which firmware can play on its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
    """When to switch the gripper's valve, if this is a throw."""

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

    def at(self, time: float | Array) -> tuple[Array, Array]:
        """Return the angles and the speeds, each (..., joints), at one time or an array of them.

        Times outside the motion are clamped to its ends.
        """
        held = np.minimum(np.maximum(time, 0.0), self.duration)
        segment = np.searchsorted(self.times[1:-1], held, side="right")
        elapsed = (held - self.times[segment])[..., None]
        speeds = self.speeds[segment] + self.accelerations[segment] * elapsed
        return self.angles[segment] + (self.speeds[segment] + speeds) / 2 * elapsed, speeds
