"""The operator interface: the person at the rig is a device too."""

from abc import abstractmethod
from collections.abc import Mapping

from trialtree.drivers.command import Command
from trialtree.drivers.device import Device

ENTER = "\n"


class Operator(Device):
    moves = False

    @abstractmethod
    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        """Offer a meaning for each key, the usual answer first. The command's result is the key."""

    def confirm(self, request: str) -> Command:
        return self.choose(request, {ENTER: "done"})

    def load(self, item: str) -> Command:
        """Finishes when `item` is between the open fingers, and they may close."""
        return self.choose(f"Put the {item} between the fingers.", {ENTER: "close them"})

    def stop(self) -> None:
        """A person stops by themselves."""
