"""How a simulated arm's joints fall short of their commands."""

from typing import Annotated

import numpy as np
import scipy
from pydantic import Field

from trialtree.core.config import Config, Fraction
from trialtree.core.spaces import Array

Seconds = Annotated[float, Field(ge=0, le=1)]


class Servo(Config):
    """A position servo: a delay, a dead band, a first-order lag and then a spring.

    The defaults stand for an industrial arm, and were not measured on one.
    """

    delay: Seconds = 0.008
    lag: Seconds = 0.015
    """The time constant, in seconds."""
    flex: Annotated[float, Field(ge=0.005, le=1)] = 0.02
    """How far a joint gives under its largest torque, in radians."""
    sag: Fraction = 0.1
    """The fraction of the arm's own weight that the controller does not compensate."""
    dead_band: Annotated[float, Field(ge=0, le=0.1)] = 0
    """How far short of its command an unloaded joint stops, in radians."""
    gear_friction: Annotated[float, Field(ge=0, le=2)] = 0
    """The friction torque for each N·m of load, which widens the dead band."""

    @property
    def settling_time(self) -> float:
        """Seconds from the end of a command until the joints have caught up with it."""
        return self.delay + 3 * self.lag

    def past_dead_band(self, start: Array, commands: Array, loads: Array) -> Array:
        """Return what is left of commands that joints follow only beyond their dead band.

        Args:
            start: The last row that this returned, (joints,).
            commands: In order of time, (n, joints).
            loads: On the joints meanwhile, as fractions of their largest torques, (n, joints).
        """
        widths = self.dead_band + self.gear_friction * self.flex * np.abs(loads)
        rows = []
        for low, high in zip(commands - widths, commands + widths, strict=True):
            rows.append(start := np.minimum(np.maximum(start, low), high))
        return np.array(rows)

    def lagged(self, start: Array, commands: Array, period: float) -> Array:
        """Pass commands through the lag.

        Args:
            start: The joints' positions beforehand, (joints,).
            commands: One for each period, already delayed, (periods, joints).
            period: In seconds.

        Returns:
            The positions at the end of each period, (periods, joints).
        """
        kept = np.exp(-period / self.lag) if self.lag else 0.0
        return np.asarray(
            start + scipy.signal.lfilter([1 - kept], [1, -kept], commands - start, axis=0)
        )


SERVOS = {
    "so101": Servo(delay=0.042, lag=0.052, flex=0.175, sag=1, dead_band=0.0066, gear_friction=0.76)
}
"""Servos that were fitted to recordings of a real arm, by benchmarks/so101_servo.py."""
