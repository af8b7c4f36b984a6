"""Calls into drivers that may fail or never return, without holding up the calls beside them."""

import sys
import time
from collections.abc import Callable, Mapping
from threading import Thread
from traceback import walk_stack

from trialtree.drivers.device import Device

CHECK_SECONDS = 0.002


class Call:
    """A function that starts at once, in a thread of its own.

    Args:
        function: What to call. Whatever it raises is kept in `problem`.
        seconds: How long it may take. None calls it in this thread instead, as a simulator needs.
    """

    def __init__(self, function: Callable[[], object], seconds: float | None) -> None:
        self.returned = False
        self.error: BaseException | None = None
        self._seconds, self._began = seconds or 0.0, time.monotonic()
        self.thread = Thread(target=self._run, args=(function,), daemon=True)
        if seconds is None:
            self._run(function)
        else:
            self.thread.start()

    @property
    def settled(self) -> bool:
        """Whether it has returned or run out of time."""
        return self.returned or time.monotonic() > self._began + self._seconds

    @property
    def problem(self) -> str | None:
        """Why it has not succeeded, or None if it has."""
        if not self.returned:
            return f"its driver did not return in {self._seconds:g} s"
        return None if self.error is None else str(self.error) or repr(self.error)

    def wait(self) -> "Call":
        """Block until it has settled."""
        wait_for(lambda: self.settled, self._seconds)
        return self

    def _run(self, function: Callable[[], object]) -> None:
        try:
            function()
        except BaseException as error:
            self.error = error
        self.returned = True


def wait_for(condition: Callable[[], object], seconds: float) -> None:
    """Block until the condition holds or the time is up.

    It polls, because an exception from a signal handler can leave a lock held for good.
    """
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() <= deadline:
        time.sleep(CHECK_SECONDS)


def roles_inside(thread: Thread, devices: Mapping[str, Device]) -> list[str]:
    """The roles whose drivers have a method under way in a thread."""
    innermost = sys._current_frames().get(thread.ident or 0)
    owners = [frame.f_locals.get("self") for frame, _ in walk_stack(innermost)] if innermost else []
    return [role for role, device in devices.items() if any(each is device for each in owners)]
