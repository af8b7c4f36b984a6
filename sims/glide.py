"""Motion at a steady speed, for simulated devices whose dynamics do not matter."""

from collections.abc import Callable

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command, timer


class Glide:
    """A position that moves at constant velocity, for a simulated device without dynamics.

    Args:
        clock: The rig's clock.
        place: The initial position, of any shape and unit.
        on_rest: Called with the position at the start, and whenever a motion ends or is halted.
    """

    def __init__(
        self, clock: Clock, place: Array, on_rest: Callable[[Array], None] = lambda place: None
    ) -> None:
        self._clock, self._on_rest = clock, on_rest
        self._command = Command.finished()
        self._rest(place)

    @property
    def moving(self) -> bool:
        """Whether a motion is under way."""
        return self._command.pending

    @property
    def place(self) -> Array:
        """The position now."""
        progress = np.interp(self._clock.now(), self._times, (0, 1))
        return np.asarray(self._start + progress * (self._end - self._start))

    def go(self, place: Array, seconds: float) -> Command:
        """Start moving to `place`, arriving in `seconds`. Cancelling halts it where it is."""
        now = self._clock.now()
        self._end, self._times = place, (now, now + seconds)
        self._command = timer(
            self._clock, now + seconds, lambda: self._rest(place), lambda: self._rest(self.place)
        )
        return self._command

    def stop(self) -> None:
        """Halt where it is, which fails the motion's command."""
        self._command.cancel()

    def _rest(self, place: Array) -> None:
        self._start = self._end = place
        self._times = (0.0, 1.0)
        self._on_rest(place)
