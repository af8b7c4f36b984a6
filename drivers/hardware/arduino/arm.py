"""The throwing arm on a board."""

import math
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from trialtree.core.spaces import Array
from trialtree.drivers.hardware.arduino.axes import Axes, AxesDevice, AxesSettings
from trialtree.drivers.robots.planar_arm import JOINTS, PlanarArmModel
from trialtree.drivers.tasks.throwing_arm import ThrowingArm

MIN_STEPS_PER_TURN = 2000


class ArduinoArmSettings(PlanarArmModel, AxesSettings):
    """The arm's model, and how its drives are geared and homed."""

    steps_per_turn: tuple[float, float, float]
    """Of each joint, gears included. Negative where its drive turns the other way."""
    home_deg: tuple[float, float, float]
    """The joints' angles at their home marks."""
    pace: Annotated[float, Field(gt=0, le=1)] = 0.2
    """Cautious, until `trialtree calibrate ramp` has tried more."""

    @cached_property
    def axes(self) -> Axes:
        """The three joints as the board's axes, in radians."""
        return Axes(
            JOINTS,
            np.array(self.steps_per_turn) / math.tau,
            np.radians(self.home_deg),
            self.min_angles,
            self.max_angles,
            self.max_speeds,
            self.max_accelerations,
        )

    @model_validator(mode="after")
    def _axes_work(self) -> Self:
        if min(map(abs, self.steps_per_turn)) < MIN_STEPS_PER_TURN:
            raise ValueError(f"steps_per_turn must be at least {MIN_STEPS_PER_TURN} in size")
        self.axes.check()
        if self.min_height(self.axes.home) < self.clearance:
            raise ValueError("at home_deg the arm or its payload touches the table")
        return self


class ArduinoArm(AxesDevice, ThrowingArm):
    """The throwing arm: three step-and-direction drives on an Arduino with our firmware."""

    Settings = ArduinoArmSettings
    settings: ArduinoArmSettings

    @property
    def angles(self) -> Array:
        return self._position()

    @property
    def _axes(self) -> Axes:
        return self.settings.axes
