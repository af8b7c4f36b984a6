"""The interface of an arm with any number of joints."""

from abc import abstractmethod
from typing import Annotated, ClassVar, final

from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class ArmSettings(Config):
    """What a rig file says of any arm."""

    pace: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The fraction of the robot's top speed, acceleration and jerk that it uses."""


class Arm(Device):
    """An arm that moves from one joint configuration to another.

    A subclass sets `joint_range`, and writes `angles`, `moving`, `_move_to` and `stop`.
    """

    Settings: ClassVar[type[Config]] = ArmSettings
    settings: ArmSettings
    joint_range: Box
    """Each joint's name and position limits, in radians, from the base outward."""

    @property
    @abstractmethod
    def angles(self) -> Array:
        """The measured joint angles in radians, shape (joints,)."""

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether a motion is under way, or the arm is still braking from one."""

    @final
    def move_to(self, angles: Array) -> Command:
        """Start a point-to-point motion in joint space.

        Args:
            angles: The goal in radians, shape (joints,).

        Raises:
            LimitError: If the goal is outside `joint_range`, or the arm is still moving.
        """
        if self.moving:
            raise LimitError("the arm is still moving")
        self.joint_range.require(angles)
        return self._move_to(angles)

    @abstractmethod
    def _move_to(self, angles: Array) -> Command:
        """Start the motion to a goal that has been checked, and return at once."""
