"""The throwing arm on a board."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from trialtree.core.clock import Clock
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Pace
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.arduino.axes import Axes, AxesDevice, AxesSettings
from trialtree.drivers.robots.planar_arm import JOINTS, PlanarArmSettings
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.throwing_arm import ThrowingArm

MIN_STEPS_PER_TURN = 2000


class ArduinoArmSettings(PlanarArmSettings, AxesSettings):
    """The arm's model, and how its drives are geared and homed."""

    steps_per_turn: tuple[float, float, float]
    """Motor steps for a turn of each joint, gears included. Negative if its drive is reversed."""
    home_deg: tuple[float, float, float]
    """The joints' angles at their home marks."""
    pace: Pace = 0.2
    """Cautious, until `trialtree calibrate ramp` has tried more."""

    @cached_property
    def axes(self) -> Axes:
        """The three joints as the board's axes, in radians."""
        model = self.robot
        return Axes(
            JOINTS,
            np.array(self.steps_per_turn) / math.tau,
            np.radians(self.home_deg),
            model.joint_range.low,
            model.joint_range.high,
            self.pace * model.max_speeds,
            self.pace * model.max_accelerations,
        )

    @model_validator(mode="after")
    def _axes_work(self) -> Self:
        if min(map(abs, self.steps_per_turn)) < MIN_STEPS_PER_TURN:
            raise ValueError(f"steps_per_turn must be at least {MIN_STEPS_PER_TURN} in size")
        self.axes.check()
        if not self.robot.collisions.is_clear(self.axes.home[None])[0]:
            raise ValueError("at home_deg the arm or its payload touches the table")
        return self


class ArduinoArm(AxesDevice, ThrowingArm):
    """The throwing arm: three step-and-direction drives on an Arduino with our firmware."""

    Settings = ArduinoArmSettings
    start_tolerance = math.radians(0.5)
    """A couple of steps of the coarsest drive."""

    def __init__(self, settings: ArduinoArmSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._geared = settings.axes

    @property
    def angles(self) -> Array:
        return self._position()

    @property
    def commanded(self) -> Array:
        """The steps that were sent. The board plays speeds, so no rounding may be carried over."""
        return self._position()

    @property
    def _axes(self) -> Axes:
        return self._geared

    def _follow(self, trajectory: Trajectory) -> Command:
        return self._play(trajectory)
