"""Joint motion as stretches of constant acceleration, which firmware can play on its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtree.core.spaces import Array


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Angles in radians over seconds from the start."""

    start: Array
    durations: Array
    """One for each stretch."""
    accelerations: Array
    """A row for each stretch and a column for each joint."""
    start_speeds: Array | float = 0.0
    open_at: float | None = None
    """When to switch the gripper's valve, if this is a throw."""

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @cached_property
    def times(self) -> Array:
        """When each stretch begins, and when the last one ends."""
        return np.concatenate([[0.0], np.cumsum(self.durations)])

    @cached_property
    def speeds(self) -> Array:
        """The joints' speeds at `times`."""
        gained = np.cumsum(self.accelerations * self.durations[:, None], axis=0)
        return np.vstack([np.zeros_like(self.start), gained]) + self.start_speeds

    @cached_property
    def angles(self) -> Array:
        """The joints' angles at `times`."""
        turns = (self.speeds[:-1] + self.speeds[1:]) / 2 * self.durations[:, None]
        return np.vstack([self.start, self.start + np.cumsum(turns, axis=0)])

    def at(self, time: float | Array) -> tuple[Array, Array]:
        """Angles and speeds at one time or many. Outside its span the motion is held."""
        held = np.minimum(np.maximum(time, 0.0), self.duration)
        stretch = np.searchsorted(self.times[1:-1], held, side="right")
        elapsed = (held - self.times[stretch])[..., None]
        speeds = self.speeds[stretch] + self.accelerations[stretch] * elapsed
        return self.angles[stretch] + (self.speeds[stretch] + speeds) / 2 * elapsed, speeds
