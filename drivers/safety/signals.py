"""Hearing signals in another thread, while the main thread may be stuck in native code.

Python runs a handler only on the main thread, between bytecodes. But as the signal arrives, it
also writes the signal's number to the wakeup file descriptor, which any thread can read.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
SUSPEND, NUDGE = "SIGTSTP", "SIGURG"


class SignalListener:
    """Listens while its `with` block lasts. Entered off the main thread, it hears nothing.

    A signal that would kill or suspend the process on the spot is held back, since the robot
    would go on moving. The program's own handlers stay, and so does what it ignores.

    Args:
        on_nudge: Called in the main thread after `nudge`. It may raise.
    """

    def __init__(self, on_nudge: Callable[[], None]) -> None:
        self._on_nudge = on_nudge
        self._taken: list[signal.Signals] = []
        self._listening = False

    def __enter__(self) -> Self:
        if threading.current_thread() is not threading.main_thread():
            return self
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self._previous_fd = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        self._listening = True
        _open_listeners.append(self)
        for number in signal.Signals:
            if (
                number.name in (*ENDINGS, SUSPEND, NUDGE)
                and signal.getsignal(number) == signal.SIG_DFL
            ):
                self._taken.append(number)
                signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        if not self._listening:
            return
        self._listening = False
        _open_listeners.remove(self)
        for number in self._taken:
            signal.signal(number, signal.SIG_DFL)
        signal.set_wakeup_fd(self._previous_fd)
        self._reader.close()
        self._writer.close()

    def heard(self) -> KeyboardInterrupt | SystemExit | None:
        """What to raise for a signal that has come since the last call. It does not block."""
        numbers = b""
        if self._listening:
            with suppress(OSError):
                numbers = self._reader.recv(256)
                if self._previous_fd != -1:  # An event loop's, say.
                    os.write(self._previous_fd, numbers)
        for number in signal.Signals if numbers else ():
            if number in numbers and number.name in ENDINGS and number in self._taken:
                return SystemExit(128 + number)  # It would have ended the process, and still does.
            if number in numbers and number.name in (*ENDINGS, SUSPEND):
                return KeyboardInterrupt(number.name)
        return None

    def nudge(self) -> None:
        """From any thread: break into whatever Python code or sleep the main thread is in."""
        for number in self._taken:
            if number.name == NUDGE:
                signal.pthread_kill(threading.main_thread().ident or 0, number)

    def _handle(self, number: int, frame: object) -> None:
        if signal.Signals(number).name == NUDGE:
            self._on_nudge()


def _close_listeners() -> None:
    """A forked worker must die when it is told to, and that must not stop its parent's robot."""
    for listener in _open_listeners[::-1]:
        listener.__exit__()


_open_listeners: list[SignalListener] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_listeners)
