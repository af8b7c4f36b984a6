"""The operator interface: the person at the rig is a device too."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from trialtree.core.errors import DeviceError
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


@dataclass(frozen=True)
class Question:
    number: int
    text: str
    choices: Mapping[str, str]
    command: Command


class AskingOperator(Operator):
    """A real person, who can also answer in the viewer."""

    question: Question | None = None
    on_page = False
    """Whether a viewer shows its questions."""
    _numbers = count(1)

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        self.question = Question(next(self._numbers), question, choices, Command())
        return self.question.command

    def answer(self, number: int, key: str) -> bool:
        """By number, since a late answer to an old question could set a robot moving."""
        asked = self.question
        if fits := bool(
            asked and asked.number == number and asked.command.pending and key in asked.choices
        ):
            assert asked
            asked.command.finish(key)
        return fits


class ViewerOperator(AskingOperator):
    """A person who answers in the viewer alone."""

    def connect(self) -> None:
        if not self.on_page:
            raise DeviceError("it asks its questions in the viewer, so add --view")
