"""The past of something in a scene, so that a picture can be drawn after its time."""

from bisect import bisect_right
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

State = TypeVar("State")


class Track(Generic[State]):
    """States by tick. Each holds until the next."""

    def __init__(self) -> None:
        self._ticks: list[int] = []
        self._states: list[State] = []

    def add(self, tick: int, state: State) -> None:
        """Note the state from this tick on. Ticks must not go back."""
        self._states.append(state)
        self._ticks.append(tick)

    def at(self, tick: int) -> State:
        """Return the state at a tick that is not before the first."""
        return self._states[bisect_right(self._ticks, tick) - 1]

    def over(self, ticks: NDArray[np.intp]) -> list[State]:
        """Return the state at each of some ticks."""
        return [self._states[index] for index in self._indices(ticks).tolist()]

    def changes(self, ticks: NDArray[np.intp]) -> tuple[NDArray[np.bool_], list[State]]:
        """Return which of some rising ticks are the first or next to a change, and their states."""
        changed = np.diff(self._indices(ticks)) != 0
        kept = np.append(True, changed) | np.append(changed, False)
        return kept, self.over(ticks[kept])

    def _indices(self, ticks: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self._ticks, ticks, "right") - 1

    @property
    def latest(self) -> State:
        """The last state that was added."""
        return self._states[-1]
