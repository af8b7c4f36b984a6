"""The interface of the throwing arm."""

from abc import abstractmethod
from typing import ClassVar, final

import numpy as np

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.robots.planar_arm import ArmModel
from trialtree.drivers.robots.trajectory import Trajectory

START_TOLERANCE = np.radians(0.5)
"""A couple of steps of the coarsest drive."""


class ThrowingArm(Device):
    """A planar three-joint arm that can also switch its gripper's valve on its own clock."""

    Settings: ClassVar[type[Config]] = ArmModel
    settings: ArmModel

    @property
    @abstractmethod
    def angles(self) -> Array: ...

    @property
    @abstractmethod
    def moving(self) -> bool: ...

    @final
    def follow(self, trajectory: Trajectory) -> Command:
        """Play a whole trajectory. Every driver's motions pass these checks first."""
        if self.moving:
            raise LimitError("the arm is still moving")
        if not np.abs(self.angles - trajectory.start).max() <= START_TOLERANCE:
            raise LimitError("the motion does not begin where the arm is")
        self.settings.check(trajectory)
        return self._play(trajectory)

    @abstractmethod
    def _play(self, trajectory: Trajectory) -> Command:
        """Start a checked trajectory. Cancelling it brakes the arm and leaves the valve alone."""
