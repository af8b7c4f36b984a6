"""A rig's time: the wall clock for real devices, a virtual one for a simulator."""

import math
import time
from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

POLL_PERIOD = 0.001
"""Seconds between two polls of a real rig's devices."""
BEAT_ROUNDING = 1e-6
"""The share of a period by which a time may fall short of a beat, and count as on it."""


@dataclass(eq=False)
class Alarm:
    """A callback that is due at a `time`, in seconds on its clock."""

    time: float
    callback: Callable[[], object]


_TIME = attrgetter("time")


class Clock(ABC):
    """A rig's time in seconds, and alarms whose callbacks run in the tree's thread between ticks.

    A subclass writes `now`, `pause` and `wait`. The last two run the alarms that fall due.
    """

    def __init__(self) -> None:
        self._alarms: list[Alarm] = []
        """The earliest first."""

    @abstractmethod
    def now(self) -> float:
        """The current time in seconds. Only differences have a meaning."""

    @abstractmethod
    def pause(self) -> None:
        """Let one polling period pass. In real time, an alarm that falls due ends it early."""

    @abstractmethod
    def wait(self, timeout: float = math.inf) -> bool:
        """Block until something may have happened, for at most `timeout` seconds.

        Returns:
            False if nothing can ever happen, because simulated time has no alarm left.
        """

    def go_round(self) -> None:
        """Let a loop begin its next round. Time passes, so that one that never waits can end."""
        self.pause()

    def next_beat(self, period: float) -> float:
        """The next time that is a whole multiple of `period`, in seconds.

        A loop that waits for this never drifts, and if it is late it skips the beats it missed.
        """
        return (math.floor(self.now() / period + BEAT_ROUNDING) + 1) * period

    def begin_trial(self) -> None:  # noqa: B027
        """Mark the start of a trial."""

    @property
    def slack(self) -> float:
        """The seconds of real time that other work can take now without delaying an alarm."""
        return math.inf

    @property
    def is_timing(self) -> bool:
        """Whether any alarm is set."""
        return bool(self._alarms)

    def call_at(self, when: float, callback: Callable[[], object]) -> Alarm:
        """Set an alarm that calls `callback` at the time `when`, and return it."""
        self.set(alarm := Alarm(when, callback))
        return alarm

    def set(self, alarm: Alarm) -> None:
        """Set an alarm that was made beforehand."""
        insort(self._alarms, alarm, key=_TIME)

    def cancel(self, alarm: Alarm) -> bool:
        """Take an alarm off, from any thread. Returns whether it was still set."""
        try:
            self._alarms.remove(alarm)
        except ValueError:
            return False
        return True

    def _pop_due(self, until: float) -> Alarm | None:
        first = next(iter(self._alarms), None)
        if first is None or first.time > until:
            return None
        return first if self.cancel(first) else None  # A stopping thread may have been quicker.


class WallClock(Clock):
    """Real time. Real devices answer when they like, so waiting is polling."""

    _has_waited = _has_rung = False

    @property
    def slack(self) -> float:
        return 0.0 if self._has_rung else self._until_alarm()  # The tree is answering that alarm.

    def now(self) -> float:
        return time.monotonic()

    def go_round(self) -> None:
        if not self._has_waited:  # Otherwise a pause would only delay the round's command.
            self.pause()
        self._has_waited = False

    def pause(self) -> None:
        self._has_rung = False
        time.sleep(min(self._until_alarm(), POLL_PERIOD))
        while alarm := self._pop_due(self.now()):
            self._has_rung = True
            alarm.callback()

    def wait(self, timeout: float = math.inf) -> bool:
        self.pause()
        self._has_waited = True
        return True

    def _until_alarm(self) -> float:
        first = next(iter(self._alarms), None)
        return max(first.time - self.now(), 0) if first else math.inf


class VirtualClock(Clock):
    """Simulated time, which jumps to the next alarm and never sleeps."""

    def __init__(self) -> None:
        super().__init__()
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def pause(self) -> None:
        self._advance(self._now + POLL_PERIOD)

    def wait(self, timeout: float = math.inf) -> bool:
        if not self._alarms:
            return False
        self._advance(min(self._now + timeout, self._alarms[0].time))
        return True

    def begin_trial(self) -> None:
        # From zero, so that rounding in a trial does not depend on the trials before it.
        self._now = 0.0
        self._alarms.clear()

    def _advance(self, until: float) -> None:
        while alarm := self._pop_due(until):
            self._now = max(self._now, alarm.time)
            alarm.callback()
        self._now = max(self._now, until)
