"""Motion at a steady speed, for simulated devices whose dynamics do not matter."""

from collections.abc import Callable

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command, timer


class Glide:
    def __init__(
        self, clock: Clock, place: Array, on_rest: Callable[[Array], None] = lambda place: None
    ) -> None:
        self._clock, self._on_rest = clock, on_rest
        self._command = Command.finished()
        self._rest(place)

    @property
    def moving(self) -> bool:
        return self._command.pending

    @property
    def place(self) -> Array:
        share = np.interp(self._clock.now(), self._times, (0, 1))
        return np.asarray(self._start + share * (self._end - self._start))

    def go(self, place: Array, seconds: float) -> Command:
        now = self._clock.now()
        self._end, self._times = place, (now, now + seconds)
        self._command = timer(
            self._clock, now + seconds, lambda: self._rest(place), lambda: self._rest(self.place)
        )
        return self._command

    def stop(self) -> None:
        self._command.cancel()

    def _rest(self, place: Array) -> None:
        self._start = self._end = place
        self._times = (0.0, 1.0)
        self._on_rest(place)
