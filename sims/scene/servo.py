"""How a simulated arm's joints fall short of their commands."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.signal import lfilter

from trialtree.core.config import Config, Fraction
from trialtree.core.spaces import Array

Seconds = Annotated[float, Field(ge=0, le=1)]


class Servo(Config):
    """A position servo: a delay, then a first-order lag, then a spring.

    The defaults stand for an industrial arm, and were not measured on one.
    """

    delay: Seconds = 0.008
    lag: Seconds = 0.015
    """The time constant, in seconds."""
    flex: Annotated[float, Field(ge=0.005, le=1)] = 0.02
    """How far a joint gives under its largest torque, in radians."""
    sag: Fraction = 0.1
    """The fraction of the arm's own weight that the controller does not compensate."""

    @property
    def settling_time(self) -> float:
        """Seconds from the end of a command until the joints have caught up with it."""
        return self.delay + 3 * self.lag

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
        return np.asarray(start + lfilter([1 - kept], [1, -kept], commands - start, axis=0))


SERVOS = {"so101": Servo(delay=0.04, lag=0.08, flex=0.17, sag=1)}
"""Servos that were fitted to recordings of a real arm, by benchmarks/so101_servo.py."""
