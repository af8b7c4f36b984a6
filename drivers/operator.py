"""The operator interface: the person at the rig is a device too."""

from abc import abstractmethod

from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class Operator(Device):
    @abstractmethod
    def load(self, item: str) -> Command:
        """Ask for `item` to be put between the open fingers. Finishes when that is confirmed."""

    def stop(self) -> None:
        """A person stops by themselves."""
