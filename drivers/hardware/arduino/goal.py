"""The goal on a board of its own."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from trialtree.core.constants import GRAVITY
from trialtree.core.errors import DeviceError
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.arduino.axes import Axes, AxesDevice, AxesSettings
from trialtree.drivers.hardware.arduino.protocol import Flag
from trialtree.drivers.robots.planning import plan_straight
from trialtree.drivers.tasks.goal import Goal, GoalSettings

MIN_STEPS_PER_METRE = 1000


class ArduinoGoalSettings(GoalSettings, AxesSettings):
    """The goal's range, and how its slides are geared and homed, in metres and seconds."""

    steps_per_metre: tuple[float, float]
    """Motor steps for a metre of the x and the z slide. Negative if a drive is reversed."""
    home: tuple[float, float]
    speed: PositiveFloat = 0.1
    acceleration: PositiveFloat = 1.0

    @cached_property
    def axes(self) -> Axes:
        """The two slides as the board's axes, in metres."""
        return Axes(
            ("x slide", "z slide"),
            np.array(self.steps_per_metre),
            np.array(self.home),
            self.reach.low,
            self.reach.high,
            np.full(2, self.speed),
            np.full(2, self.acceleration),
        )

    @model_validator(mode="after")
    def _axes_work(self) -> Self:
        if min(map(abs, self.steps_per_metre)) < MIN_STEPS_PER_METRE:
            raise ValueError(f"steps_per_metre must be at least {MIN_STEPS_PER_METRE} in size")
        self.axes.check()
        return self


class ArduinoGoal(AxesDevice, Goal):
    """The goal: two step-and-direction slides and an MPU6050, on an Arduino with our firmware."""

    Settings = ArduinoGoalSettings
    settings: ArduinoGoalSettings

    @property
    def position(self) -> Array:
        return self._position()

    @property
    def _axes(self) -> Axes:
        return self.settings.axes

    def peak_acceleration(self, since: float) -> float:
        self._check()
        return GRAVITY * max(
            (g for time, g in self.link.peak_accelerations.copy() if time >= since), default=0
        )

    def _check(self) -> None:
        super()._check()
        if identity := self.link.status.unknown_sensor:
            raise DeviceError(
                f"{self.link.port}: the net's sensor gives its WHO_AM_I as {identity:#04x}, "
                "which is not an MPU6050's"
            )
        if not self._has(Flag.SENSOR_WORKS):  # Or every throw would be taught as a failure.
            raise DeviceError(f"{self.link.port}: the net's MPU6050 is silent: check its wires")

    def _move_to(self, position: Array) -> Command:
        return self._play(
            plan_straight(self.position, position, self._axes.speeds, self._axes.accelerations)
        )
