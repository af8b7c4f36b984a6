"""The table balance's five tilts, and the devices that only it has."""

from abc import ABC, abstractmethod
from enum import IntEnum

from trialtree.drivers.camera import Camera
from trialtree.drivers.device import Device
from trialtree.drivers.operator import Operator


class Tilt(IntEnum):
    """Steps by which one end is raised: the partner's in a state, the robot's in an action."""

    DOWNDOWN = -2
    DOWN = -1
    LEVEL = 0
    UP = 1
    UPUP = 2

    @property
    def request(self) -> str:
        how = ("well below", "a little below", "level with", "a little above", "well above")
        return f"Hold your end of the table {how[self + 2]} the robot's."


TILT_NAMES = tuple(tilt.name.lower() for tilt in Tilt)


class Level(Device):
    """An inclinometer on the table."""

    moves = False

    @abstractmethod
    def angle(self) -> float:
        """In radians, positive where the partner's end is higher."""

    def stop(self) -> None:
        """It moves nothing."""


class FaceSource(Device, ABC):
    """A camera that sees the trainer, or an operator whose keys stand in for a face."""


FaceSource.register(Camera)  # type: ignore[type-abstract]
FaceSource.register(Operator)  # type: ignore[type-abstract]


class DrawnFaceCamera(Camera):
    """Shows drawn faces, which Trialtree can read without a calibration."""
