"""A rig's time: the wall clock for real devices, a virtual one for a simulator."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

POLL_PERIOD = 0.001


@dataclass(eq=False)
class Alarm:
    """Something that is due to happen."""

    time: float
    ring: Callable[[], object]


class Clock(ABC):
    """Seconds, and alarms that ring in the tree's thread between its ticks."""

    def __init__(self) -> None:
        self._alarms: list[Alarm] = []

    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def pause(self) -> None:
        """Let one polling period pass."""

    @abstractmethod
    def wait(self, most: float = math.inf) -> bool:
        """Wait until something may have happened, or `most` seconds. False if nothing ever will."""

    def begin_trial(self) -> None:  # noqa: B027
        """Mark the start of a trial."""

    @property
    def is_timing(self) -> bool:
        return bool(self._alarms)

    def call_at(self, when: float, ring: Callable[[], object]) -> Alarm:
        """Set an alarm that calls `ring` at a time on this clock."""
        self.set(alarm := Alarm(when, ring))
        return alarm

    def set(self, alarm: Alarm) -> None:
        """Set an alarm that was made beforehand."""
        self._alarms.append(alarm)

    def cancel(self, alarm: Alarm) -> bool:
        """Take an alarm off, from any thread. Returns whether it was still set."""
        try:
            self._alarms.remove(alarm)
        except ValueError:
            return False
        return True

    def _pop_due(self, until: float) -> Alarm | None:
        first = min(self._alarms, key=lambda alarm: alarm.time, default=None)
        if first is None or first.time > until:
            return None
        return first if self.cancel(first) else None  # A stopping thread may have been quicker.


class WallClock(Clock):
    """Real time. Real devices answer when they like, so waiting is polling."""

    def now(self) -> float:
        return time.monotonic()

    def pause(self) -> None:
        time.sleep(POLL_PERIOD)
        while alarm := self._pop_due(self.now()):
            alarm.ring()

    def wait(self, most: float = math.inf) -> bool:
        self.pause()
        return True


class VirtualClock(Clock):
    """Simulated time, which jumps to the next alarm and never sleeps."""

    def __init__(self) -> None:
        super().__init__()
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def pause(self) -> None:
        self._advance(self._now + POLL_PERIOD)

    def wait(self, most: float = math.inf) -> bool:
        if not self._alarms:
            return False
        self._advance(min(self._now + most, *(alarm.time for alarm in self._alarms)))
        return True

    def begin_trial(self) -> None:
        # From zero, so that rounding in a trial does not depend on the trials before it.
        self._now = 0.0
        self._alarms.clear()

    def _advance(self, until: float) -> None:
        while alarm := self._pop_due(until):
            self._now = max(self._now, alarm.time)
            alarm.ring()
        self._now = max(self._now, until)
