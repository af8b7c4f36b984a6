"""The table balance's five tilts, and the inclinometer that measures them."""

from abc import abstractmethod
from enum import IntEnum

from trialtree.drivers.device import Device


class Tilt(IntEnum):
    """How many steps one end of the table is raised: the partner's (a state) or the robot's."""

    DOWNDOWN = -2
    DOWN = -1
    LEVEL = 0
    UP = 1
    UPUP = 2

    @property
    def prompt(self) -> str:
        """The words that ask a partner to hold the table at this tilt."""
        heights = ("well below", "a little below", "level with", "a little above", "well above")
        return f"Hold your end of the table {heights[self - min(Tilt)]} the robot's."


TILT_NAMES = tuple(tilt.name.lower() for tilt in Tilt)


class Level(Device):
    """An inclinometer on the table. A subclass writes `angle`."""

    moves = False

    @abstractmethod
    def angle(self) -> float:
        """The table's pitch, in radians, positive where the partner's end is higher."""

    def stop(self) -> None:
        """Do nothing, since a sensor does not move."""
