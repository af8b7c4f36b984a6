"""The gripper interface."""

from abc import abstractmethod

from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class Gripper(Device):
    """Two fingers. Its safe stop keeps hold of whatever is between them."""

    @abstractmethod
    def open(self) -> Command: ...

    @abstractmethod
    def close(self) -> Command: ...

    @abstractmethod
    def confirm_open(self) -> Command:
        """Finish once the fingers are open, without commanding them."""

    @property
    @abstractmethod
    def holding(self) -> bool:
        """Whether the fingers have closed on something."""

    @property
    @abstractmethod
    def opened_at(self) -> float:
        """When the fingers last opened, on the rig's clock."""
