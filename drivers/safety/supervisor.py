"""The thread that stops a real rig, whatever the tree's own thread is stuck in."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from threading import Thread, current_thread

from trialtree.drivers.command import Command, on_new_command
from trialtree.drivers.device import Device
from trialtree.drivers.safety.calls import Call, roles_inside, wait_for
from trialtree.drivers.safety.signals import SignalListener
from trialtree.drivers.safety.stopping import Shutdown, may_be_moving

PERIOD = 0.005
OVERDUE_SECONDS = 0.1
"""How long after a deadline the tree's thread counts as stuck."""
PARKING_SECONDS = 0.03
"""How long the stops wait for the tree's thread to leave the drivers."""
NUDGE_SECONDS, GIVE_UP_SECONDS, EXIT_HOOK_SECONDS = 0.5, 3.0, 5.0

last_words: ContextVar[Callable[[], None] | None] = ContextVar("last_words", default=None)
"""Set by a program whose process may be ended if it stays stuck. It is called just before."""


class Supervisor:
    """Stops a real rig on a signal, a missed deadline or a request, and then lets nothing move.

    "The tree's thread" is the one that connected the rig. On a simulated rig this does nothing.

    Attributes:
        cause: Why the rig was stopped. The tree's thread raises it at its next tick, poll or
            command, and the main thread is interrupted with it.
        signal: What to raise for a signal that came during the last block, even after a cause.
        before_exit: Called with the cause's message, from another thread, if the process has to
            be ended because the tree's thread stays stuck.
    """

    def __init__(self) -> None:
        self.cause: BaseException | None = None
        self.signal: BaseException | None = None
        self.before_exit: list[Callable[[str], None]] = []
        self._active = False
        self._deadlines: dict[object, tuple[float, BaseException]] = {}

    def emergency_stop(self, cause: BaseException) -> None:
        """From any thread: stop every device, and end the rig's use by raising `cause`."""
        if self._active and self.cause is None:
            self.cause = cause

    def check(self) -> None:
        """Raise the cause, if the rig has been stopped."""
        if self.cause is not None:
            raise self.cause

    def set_deadline(self, owner: object, seconds: float, cause: BaseException) -> None:
        """Make an emergency stop, unless `owner` clears this within about so many seconds."""
        if self._active:
            self._deadlines[owner] = time.monotonic() + seconds, cause

    def clear_deadline(self, owner: object) -> None:
        """Withdraw the deadline of `owner`, if it has one."""
        self._deadlines.pop(owner, None)

    def stop_and_wait(self, cause: BaseException) -> None:
        """In the tree's thread: make an emergency stop, and stay out of the drivers meanwhile."""
        if self._active:
            self._parked = True
            self.emergency_stop(cause)
            _wait_through_interrupts(lambda: self._settled or not self._thread.is_alive())
            self._parked = False

    @contextmanager
    def supervising(self, devices: Mapping[str, Device], shutdown: Shutdown) -> Iterator[None]:
        """Watch over a block, at whose end the devices are stopped and disconnected."""
        self._devices, self._shutdown = devices, shutdown
        self._tree_thread, self._last_words = current_thread(), last_words.get()
        self._commands: list[Command] = []
        self.signal = None
        self._parked = self._leaving = self._settled = self._refused = False
        self._thread = Thread(target=self._supervise, name="supervisor", daemon=True)
        outer_hook = on_new_command.get()
        with SignalListener(self._interrupt) as self._signals:
            self._active = True
            self._thread.start()
            try:
                on_new_command.set(self._admit)
                yield
            finally:
                self._parked = self._leaving = True
                on_new_command.set(outer_hook)
                _wait_through_interrupts(lambda: not self._thread.is_alive())
                self._active = False
                self.signal = self.signal or self._signals.heard()
                cause, self.cause = self.cause or self.signal, None
                self._deadlines.clear()
        if cause is not None:
            raise cause

    def _admit(self, command: Command) -> None:
        if self.cause is not None:
            self._refused = True
            raise self.cause
        self._commands = [*(each for each in self._commands if each.pending), command]

    def _interrupt(self) -> None:
        unwinding = isinstance(sys.exception(), KeyboardInterrupt) or sys.exception() is self.cause
        if not (self._parked or unwinding):
            self.check()

    def _supervise(self) -> None:
        self._watch()
        wait_for(lambda: self._parked, PARKING_SECONDS)
        if stuck := not self._parked:
            self._signals.nudge()
        self._shutdown.cancel(command for command in self._commands if command.pending)
        self._shutdown.stop()
        self._hold_until_exit(stuck)
        self._shutdown.disconnect()

    def _watch(self) -> None:
        overdue, now = 0.0, time.monotonic()
        while self.cause is None and not self._leaving:
            time.sleep(PERIOD)
            before, now = now, time.monotonic()
            missed = [cause for due, cause in self._deadlines.copy().values() if due < now]
            # A gap in which no thread could run counts for little: the tree gets its chance first.
            overdue = overdue + min(now - before, 4 * PERIOD) if missed else 0.0
            if heard := self._signals.heard():
                self.signal = heard
                self.emergency_stop(heard)
            elif overdue > OVERDUE_SECONDS:
                self.emergency_stop(missed[0])

    def _hold_until_exit(self, stuck: bool) -> None:
        """Keep the devices stopped until the tree's thread has left the block."""
        began = nudged = time.monotonic()
        gave_up = False
        while True:
            leaving, now = self._leaving, time.monotonic()
            # The call that was stuck, or a driver whose command was refused, may have set off.
            if self._refused or (stuck and self._parked):
                self._refused, stuck = False, stuck and not self._parked
                self._shutdown.stop()
            self._settled = self._shutdown.advance()
            if self._settled and leaving:
                return
            if not self._parked and now > nudged + NUDGE_SECONDS:
                nudged = now
                self._signals.nudge()
            if self._parked:
                began = now
            elif self._settled and not gave_up and now > began + GIVE_UP_SECONDS:
                gave_up = True
                self._give_up()
            time.sleep(PERIOD)

    def _give_up(self) -> None:
        """Say what is stuck, and end the process if its program allows that."""
        cause, problems = self.cause, self._shutdown.problems()
        for role in roles_inside(self._tree_thread, self._devices):
            if self._devices[role].moves:
                problems.append(may_be_moving(role, "a call into its driver has not returned"))
        why = str(cause) or type(cause).__name__
        lines = [f"stopped ({why}), but a call in a skill, a learner or a driver does not return"]
        exits = self._last_words is not None or isinstance(cause, SystemExit)
        if exits:
            for hook in self.before_exit:
                Call(partial(hook, why), EXIT_HOOK_SECONDS).wait()
            self._shutdown.disconnect()
        if self._last_words:
            Call(self._last_words, EXIT_HOOK_SECONDS).wait()
        with suppress(OSError):  # Not through sys.stderr, whose lock the stuck thread may hold.
            os.write(2, "".join(f"error: {line}\n" for line in lines + problems).encode())
        if isinstance(cause, SystemExit) and isinstance(cause.code, int):
            os._exit(cause.code)
        if exits:
            os._exit(130 if isinstance(cause, KeyboardInterrupt) and not problems else 1)


def _wait_through_interrupts(condition: Callable[[], bool]) -> None:
    """An impatient second Ctrl-C must not cut short the stopping. The listener hears it anyway."""
    while not condition():
        with suppress(KeyboardInterrupt):
            wait_for(condition, math.inf)
