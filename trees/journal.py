"""What a tree did in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from trialtree.core.clock import Clock

RUNNING, FAILURE, HALTED = Status.RUNNING, Status.FAILURE, Status.INVALID


class Event(NamedTuple):
    """A node began to wait, ended, or was halted, which py_trees calls INVALID."""

    tick: int
    time: float
    """Seconds into the trial, on the rig's clock."""
    path: str
    status: str
    message: str


class Journal:
    def __init__(self, behaviours: Sequence[Behaviour], paths: Sequence[str], clock: Clock) -> None:
        self._paths, self._clock = dict(zip(behaviours, paths, strict=True)), clock
        self.begin()

    def begin(self) -> None:
        self.events: list[Event] = []
        self.running: dict[Behaviour, None] = {}
        self.tick, self._began = 0, self._clock.now()

    def ticked(self, behaviour: Behaviour) -> None:
        if behaviour.status is not RUNNING:
            self.running.pop(behaviour, None)
        elif behaviour in self.running:
            return
        else:
            self.running[behaviour] = None
        message = behaviour.feedback_message if behaviour.status is FAILURE else ""
        time, path = self._clock.now() - self._began, self._paths[behaviour]
        self.events.append(Event(self.tick, time, path, behaviour.status.value, message))

    def end_tick(self) -> None:
        for behaviour in [each for each in self.running if each.status is HALTED]:
            self.ticked(behaviour)
        self.tick += 1
