"""What real drivers share: commands that are followed by asking, without ever blocking the tree."""

import math
from collections.abc import Callable, Iterator

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device

Work = Iterator[None]
"""A generator that yields whenever it would have to wait."""


class RecoverableError(DeviceError):
    """Raised in a Work to fail its command alone. The device itself is still in order."""


class PolledDevice(Device):
    """Base of a real driver whose commands are generators, which each `poll` advances.

    A subclass writes each command as a generator that yields whenever it would block, and returns
    `self._begin(generator, on_cancel)`. It may write `_check`, to raise for a failed link. Within
    a generator, `_until` and `_sleep` wait. Raising RecoverableError there fails that command, and
    any other DeviceError ends the run.
    """

    def __init__(self, settings: Config, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._works: dict[Command, Work] = {}
        self._advancing: dict[Command, object] = {}

    def poll(self) -> None:
        self._check()
        for command in list(self._works):
            self._advance(command)

    def _check(self) -> None:
        """Raise DeviceError if the device or its link has failed."""

    def _begin(self, work: Work, on_cancel: Callable[[], None] = lambda: None) -> Command:
        """Start a generator, and return the command that finishes when it does."""
        self._check()
        command = Command(on_cancel)
        self._works[command] = work
        self._advance(command)
        return command

    def _fail_all(self, reason: str) -> None:
        """Fail every command that is under way. Any thread may call this."""
        for command in list(self._works):
            command.fail(reason)

    def _finish(self, work: Work) -> None:
        """Do the work now. This blocks, so it is only for connecting and stopping."""
        for _ in work:
            self.clock.pause()

    def _until(
        self, done: Callable[[], object], seconds: float = math.inf, problem: str = ""
    ) -> Work:
        """Wait until `done()`. After `seconds`, raise DeviceError with the message `problem`."""
        deadline = self.clock.now() + seconds
        while not done():
            if self.clock.now() > deadline:
                raise DeviceError(problem)
            yield

    def _sleep(self, seconds: float) -> Work:
        until = self.clock.now() + seconds
        while self.clock.now() < until:
            yield

    def _advance(self, command: Command) -> None:
        # A stop may poll from its own thread, while the tree's is stuck in this very work.
        token = object()  # setdefault is atomic, so only one thread's token gets in.
        if self._advancing.setdefault(command, token) is not token:
            return
        try:
            if command.pending:
                next(self._works[command])
        except StopIteration:
            command.finish()
        except RecoverableError as error:
            command.fail(str(error))
        except DeviceError as error:
            command.fail(str(error))
            raise
        finally:
            if not command.pending:
                self._works.pop(command, None)
            del self._advancing[command]
