"""The person at the keyboard."""

import os
import select
import sys
import termios
import tty
from contextlib import suppress
from typing import Any, ClassVar

from trialtree.core.errors import DeviceError
from trialtree.drivers.operator import ENTER, AskingOperator, Question

KEYBOARD = 0


class TerminalOperator(AskingOperator):
    """A person who answers with one key in the terminal."""

    _connected: ClassVar[list["TerminalOperator"]] = []
    """Several roles may share the keyboard."""
    _saved_mode: list[Any] | None = None
    _reminded_of: Question | None = None

    def connect(self) -> None:
        if not os.isatty(KEYBOARD):
            raise DeviceError("it needs a terminal to read keys from; over SSH, use ssh -t")
        self._saved_mode = termios.tcgetattr(KEYBOARD)
        self._connected.append(self)
        tty.setcbreak(KEYBOARD)  # Not raw, so that Ctrl-C still stops the robot.
        self._presses.press()  # The Enter that began the command may still be down.

    def poll(self) -> None:
        # Keys are read between questions too, to know when the last one came.
        while self._saved_mode and (key := _read_key()):
            self._presses.press()
            for operator in self._connected:
                if operator._take(key):
                    break
        super().poll()

    def disconnect(self) -> None:
        if self._saved_mode:
            self._connected.remove(self)
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(KEYBOARD, termios.TCSAFLUSH, self._saved_mode)
        self._saved_mode = None

    def _take(self, key: str) -> bool:
        if question := self.offered:
            return self.answer(question.number, key)
        if (question := self._held_back) and question is not self._reminded_of:
            self._reminded_of = question
            print("Let go of the keys to see the next question.", file=sys.stderr, flush=True)
        return False

    def _show(self, question: Question) -> None:
        choices = question.choices.items()
        keys = (f"[{'Enter' if key == ENTER else key}] {text}" for key, text in choices)
        print(f"{question.text}  {'  '.join(keys)}", file=sys.stderr, flush=True)


def _read_key() -> str | None:
    if not select.select([KEYBOARD], [], [], 0)[0]:
        return None
    with suppress(OSError):
        if byte := os.read(KEYBOARD, 1):
            return byte.decode("latin-1").lower().replace("\r", ENTER)
    raise DeviceError("the terminal was closed")
