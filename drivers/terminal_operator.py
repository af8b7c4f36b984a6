"""The person at the keyboard."""

import os
import select
import sys
import termios
import tty
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from trialtree.core.errors import DeviceError
from trialtree.drivers.command import Command
from trialtree.drivers.operator import ENTER, AskingOperator

KEYBOARD = 0


class TerminalOperator(AskingOperator):
    """A person who answers with one key in the terminal."""

    _saved_mode: list[Any] | None = None

    def connect(self) -> None:
        if not os.isatty(KEYBOARD):
            raise DeviceError("it needs a terminal to read keys from; over SSH, use ssh -t")
        self._saved_mode = termios.tcgetattr(KEYBOARD)
        tty.setcbreak(KEYBOARD)  # Not raw, so that Ctrl-C still stops the robot.

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        # A key pressed earlier is no answer to this, which may set a robot moving.
        termios.tcflush(KEYBOARD, termios.TCIFLUSH)
        keys = (f"[{'Enter' if key == ENTER else key}] {text}" for key, text in choices.items())
        print(f"{question}  {'  '.join(keys)}", file=sys.stderr, flush=True)
        return super().choose(question, choices)

    def poll(self) -> None:
        while (asked := self.question) and asked.command.pending and (key := self._key()):
            self.answer(asked.number, key)

    def disconnect(self) -> None:
        if self._saved_mode:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(KEYBOARD, termios.TCSAFLUSH, self._saved_mode)
        self._saved_mode = None

    def _key(self) -> str | None:
        if not select.select([KEYBOARD], [], [], 0)[0]:
            return None
        with suppress(OSError):
            if byte := os.read(KEYBOARD, 1):
                return byte.decode("latin-1").lower().replace("\r", ENTER)
        raise DeviceError("the terminal was closed")
