"""The handle that a device returns at once for work that takes time."""

import math
from collections.abc import Callable
from contextvars import ContextVar

from trialtree.core.clock import Alarm, Clock
from trialtree.core.errors import LimitError

on_new_command: ContextVar[Callable[["Command"], None] | None] = ContextVar("hook", default=None)
"""Told of each command that this thread makes. It raises to refuse one."""


class Command:
    """The handle of work that takes time. A skill yields it to wait for it.

    It is `pending` until its driver finishes or fails it, or its holder cancels it. Then `error`
    says why it failed, or is None, and `result` holds the answer if it was a question.

    Args:
        on_cancel: Halts the work. On a real rig it may be called from another thread.
    """

    role: str | None = None
    """The role of the device that gave it. `Device` sets this."""

    def __init__(self, on_cancel: Callable[[], object] = lambda: None) -> None:
        self.pending = True
        self.error: str | None = None
        self.result: str | None = None
        """The answer, if it was a question."""
        self._on_cancel: Callable[[], object] | None = on_cancel
        if admit := on_new_command.get():
            admit(self)

    @classmethod
    def finished(cls, result: str | None = None) -> "Command":
        """A command that has already succeeded, for work that took no time."""
        command = cls()
        command.finish(result)
        return command

    def finish(self, result: str | None = None) -> None:
        """For the driver: the work has succeeded, with `result` if it was a question."""
        self.result = result
        self.pending = False
        self._on_cancel = None  # It usually refers back here, a cycle for the collector to find.

    def fail(self, reason: str) -> None:
        """For the driver: the work has failed, which fails the skill that waits for it."""
        if self.pending:
            self.error = reason
            self.pending = False

    def cancel(self) -> None:
        """Halt this command. Once it has ended this does nothing, so a newer one is safe."""
        if (halt := self._on_cancel) and self.pending:
            self.fail("cancelled")
            halt()


def timer(
    clock: Clock,
    until: float,
    then: Callable[[], None] = lambda: None,
    on_cancel: Callable[[], None] = lambda: None,
) -> Command:
    """A command that finishes at a set time, unless it is cancelled first.

    Args:
        clock: The rig's clock.
        until: The time on that clock, in seconds.
        then: Called just before it finishes.
        on_cancel: Called if it is cancelled instead.
    """

    if math.isnan(until):
        raise LimitError("a wait cannot end at a time that is not a number")

    def expire() -> None:
        then()
        command.finish()

    def cancel() -> None:
        clock.cancel(alarm)
        on_cancel()

    alarm = Alarm(until, expire)
    command = Command(cancel)  # Before the alarm is set, since the command may be refused.
    clock.set(alarm)
    return command
