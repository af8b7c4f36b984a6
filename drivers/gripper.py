"""The gripper interface."""

from abc import abstractmethod

from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class Gripper(Device):
    """A two-finger gripper. Its `stop` must keep hold of whatever is between the fingers."""

    @abstractmethod
    def open(self) -> Command:
        """Start opening. The command finishes when the fingers are open."""

    @abstractmethod
    def close(self) -> Command:
        """Start closing. The command finishes when the fingers stop, on an object or empty."""

    @abstractmethod
    def confirm_open(self) -> Command:
        """A command that finishes once the fingers are open, without moving them."""

    @property
    @abstractmethod
    def holding(self) -> bool:
        """Whether the fingers have closed on something."""

    @property
    @abstractmethod
    def opened_at(self) -> float:
        """When the fingers last opened, on the rig's clock."""
