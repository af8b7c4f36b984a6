"""The table balance's five tilts, and the inclinometer that measures them."""

from abc import abstractmethod
from enum import IntEnum

from trialtree.drivers.device import Device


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
