"""The operator interface: the person at the rig is a device too."""

import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from trialtree.core.errors import DeviceError
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device

ENTER = "\n"
"""The key of a question's usual answer."""
QUIET_SECONDS = 0.9
"""Longer than a keyboard waits before it repeats a key, and than a double click."""


class OperatorRequest(Protocol):
    """Something to ask of the operator that a simulated one must act out, such as a table's tilt.

    A real operator is shown its `prompt`. A simulated one goes by the object itself, so the words
    can change freely.
    """

    @property
    def prompt(self) -> str:
        """The words that ask a person for it."""


class Operator(Device):
    """The person at the rig, who answers questions. A subclass writes `choose`."""

    moves = False

    @abstractmethod
    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        """Ask a question. The command's `result` is the key that was pressed.

        Args:
            question: The text to show.
            choices: What each key means, with the usual answer first.
        """

    def confirm(self, request: str) -> Command:
        """Ask for something to be done. The command finishes when the operator says it is."""
        return self.choose(request, {ENTER: "done"})

    def ask_for(self, request: OperatorRequest) -> Command:
        """Like `confirm`, for a request that a simulated operator overrides this to act out."""
        return self.confirm(request.prompt)

    def load(self, item: str) -> Command:
        """Ask for `item` to be put between the open fingers. It finishes when they may close."""
        return self.choose(f"Put the {item} between the fingers.", {ENTER: "close them"})

    def put_back(self, item: str) -> Command:
        """Ask for `item` to be put back where it began. It finishes when the robot may move."""
        return self.confirm(f"Put the {item} back, and stand clear.")

    def stop(self) -> None:
        """A person stops by themselves."""


@dataclass(frozen=True)
class Question:
    """A question that has been asked. Its `number` keeps a late answer from fitting the next."""

    number: int
    text: str
    choices: Mapping[str, str]
    command: Command


class Debounce:
    """Tells a fresh press of a key or a button from key repeat and from a double press."""

    _pressed_at = -math.inf

    def press(self) -> None:
        """Note a press, whether or not it was accepted."""
        self._pressed_at = time.monotonic()

    @property
    def quiet(self) -> bool:
        """Whether the last press is so long ago that the next will be a fresh one."""
        return time.monotonic() - self._pressed_at >= QUIET_SECONDS


class AskingOperator(Operator):
    """A real person, who can also answer in the viewer.

    Any answer may set a robot moving. So a question is offered only once nothing has been pressed
    for QUIET_SECONDS, and what is pressed before that is no answer.
    """

    on_page = False
    """Whether a viewer shows its questions."""
    _numbers = count(1)
    _presses = Debounce()
    """One for all roles, since one hand can answer for several."""
    _question: Question | None = None
    _offered: Question | None = None

    @property
    def offered(self) -> Question | None:
        """The question that can be answered now."""
        question = self._offered
        return question if question and question.command.pending else None

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        # If a question is withdrawn, a press that was meant for it must not answer the next.
        if self.offered:
            self._presses.press()
        command = Command(on_cancel=self._presses.press)
        self._offered = None
        self._question = Question(next(self._numbers), question, choices, command)
        self.poll()
        return command

    def poll(self) -> None:
        if (question := self._held_back) and self._presses.quiet:
            self._offered = question
            self._show(question)

    def answer(self, number: int, key: str) -> bool:
        """From any thread. Returns whether `key` answered the question with that number."""
        question = self.offered
        self._presses.press()
        if question is None or question.number != number or key not in question.choices:
            return False
        question.command.finish(key)
        return True

    @property
    def _held_back(self) -> Question | None:
        question = self._question
        return question if question and question.command.pending and not self.offered else None

    def _show(self, question: Question) -> None:
        """Put the question before the person. The page asks for `offered` by itself."""


class ViewerOperator(AskingOperator):
    """A person who answers in the viewer alone."""

    def connect(self) -> None:
        if not self.on_page:
            raise DeviceError("it asks its questions in the viewer, so add --view")
