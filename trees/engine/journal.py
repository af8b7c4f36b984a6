"""What a tree did in one pass: an event whenever a node waits, ends, is skipped or is halted."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status

from trialtree.core.config import Config
from trialtree.skills.context import Context
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import Wired
from trialtree.trees.engine.notes import plain, value_text

STATUSES = (Status.INVALID, Status.RUNNING, Status.SUCCESS, Status.FAILURE)
HALTED, RUNNING, SUCCESS, FAILURE, SKIPPED = range(5)
MAX_EVENTS = 2_000_000
MAX_NOTES = 5000
EVENT_LENGTH = 4
MAX_CACHED_SETTINGS = 32
ENDS, FAILURES, SECONDS = range(3)
ALL_NOTED, NOTED_EVERY = 12, 39
"""In a long pass, a leaf's ports and sights are noted for its first few events, then seldom.

The gap is odd, or a leaf that waits would be noted only as it begins, or only as it ends.
"""
Note = dict[str, Any]


class Journal:
    """Records one pass of a tree for the viewer, in memory.

    An event is a change of one node's status. Some events also get a note, which holds the node's
    port values, its failure message and what its skill showed.

    Args:
        behaviours: The tree's nodes. A node's number is its index here.
        context: Gives the clock and the trials.
    """

    def __init__(self, behaviours: Sequence[Behaviour], context: Context) -> None:
        self._behaviours, self._context = behaviours, context
        self._numbers = {behaviour: number for number, behaviour in enumerate(behaviours)}
        self._keys = [_port_keys(behaviour) for behaviour in behaviours]
        self._now = context.rig.clock.now
        self._settings: dict[int, tuple[Config, str]] = {}
        self.enabled = True
        """Whether events are kept at all."""
        self.detailed = False
        """Whether every event gets a note, as when somebody is stepping through."""
        self.totals = np.zeros((3, len(behaviours)))
        """Over the whole run: rows of ends, failures and seconds, with a column for each node."""
        self.sights: dict[str, Note] = {}
        """The latest of each title, whichever pass it is from."""
        self.begin()

    def begin(self) -> None:
        """Forget the last pass, and start a new one."""
        self.events = array("d")
        """Four numbers each: the tick, the seconds into the pass, the node and its status."""
        self.notes: dict[int, Note] = {}
        self.verdict: int | None = None
        """The event at which the first lane's trial was judged."""
        self.running: dict[Behaviour, float] = {}
        self.tick = 0
        self._began = self._now()
        self._events_left = MAX_EVENTS if self.enabled else 0
        self._first_trial = next(iter(self._context.recorder.trials), None)
        self._until_note = [1] * len(self._behaviours)
        self._noted = [0] * len(self._behaviours)

    def ticked(self, behaviour: Behaviour, halted: bool = False) -> None:
        """Record a node's status after its tick. It runs for every node, so it must be cheap."""
        status, running, now = behaviour.status, self.running, self._now()
        number = self._numbers[behaviour]
        if status is Status.RUNNING:
            if behaviour in running:
                return
            running[behaviour] = now
        elif behaviour in running:
            self.totals[SECONDS, number] += now - running.pop(behaviour)
        if not self._events_left:
            return
        self._events_left -= 1
        code = SUCCESS if status is Status.SUCCESS else STATUSES.index(status)
        if code == HALTED and not halted:
            code = SKIPPED
        self.events.extend((self.tick, now - self._began, number, code))
        if self.verdict is None and self._first_trial and self._first_trial.success is not None:
            self.verdict = self._last
        self._until_note[number] -= 1
        if not self._until_note[number] or code == FAILURE or self.detailed:
            self._note(behaviour, number, behaviour.feedback_message if code == FAILURE else "")

    def end_tick(self) -> None:
        """Record the nodes that this tick halted, and count the tick."""
        for behaviour in [each for each in self.running if each.status is Status.INVALID]:
            self.ticked(behaviour, halted=True)
        self.tick += 1

    def record_error(self, leaf: Behaviour, error: str) -> None:
        """Record that an error ended the pass here. Nothing is drawn, as a robot may be moving."""
        if self._events_left:
            number = self._numbers[leaf]
            self.events.extend((self.tick, self._now() - self._began, number, FAILURE))
            self.notes[self._last] = {"ports": self.ports(number), "message": error}

    def end(self) -> None:
        """Add the pass to `totals`, and note what each skill showed last."""
        _, _, nodes, codes = np.frombuffer(self.events).reshape(-1, EVENT_LENGTH).T
        for row, counted in (
            (ENDS, np.isin(codes, (SUCCESS, FAILURE))),
            (FAILURES, codes == FAILURE),
        ):
            self.totals[row] += np.bincount(nodes.astype(int), counted, len(self._behaviours))
        for behaviour in self._behaviours:  # However long the pass was, its end is seen.
            if isinstance(behaviour, Skill) and behaviour.sights and self.events:
                self._note_sights(behaviour, self.notes.setdefault(self._last, {}))

    def ports(self, number: int) -> dict[str, str]:
        """Return the current value of each of a node's ports that has one, as short text."""
        stored = Blackboard.storage
        values = ((name, stored.get(key)) for name, key in self._keys[number])
        return {name: self._value_text(value) for name, value in values if value is not None}

    @property
    def _last(self) -> int:
        return len(self.events) // EVENT_LENGTH - 1

    def _note(self, behaviour: Behaviour, number: int, message: str) -> None:
        self._noted[number] = noted = self._noted[number] + 1
        self._until_note[number] = 1 if noted < ALL_NOTED else max(NOTED_EVERY, noted)
        informative = message or self._keys[number] or not behaviour.children
        if informative and (len(self.notes) < MAX_NOTES or self.detailed):
            self.notes[self._last] = note = {"ports": self.ports(number), "message": message}
            if isinstance(behaviour, Skill) and behaviour.sights:
                self._note_sights(behaviour, note)

    def _note_sights(self, skill: Skill, note: Note) -> None:
        makers, skill.sights = skill.sights, []
        for make in makers:
            try:
                sight = plain(make())
            except Exception as error:  # A picture is never worth a trial.
                sight = {
                    "title": skill.name,
                    "marks": [],
                    "caption": f"It cannot be drawn: {error!r}",
                }
            note.setdefault("sights", []).append(sight)
            self.sights = self.sights | {sight["title"]: sight}

    def _value_text(self, value: object) -> str:
        if not isinstance(value, Config):
            return value_text(value)
        if id(value) not in self._settings:  # They never change, and are slow to print.
            self._settings = dict(list(self._settings.items())[1 - MAX_CACHED_SETTINGS :])
            self._settings[id(value)] = value, value_text(value)
        return self._settings[id(value)][1]


def _port_keys(behaviour: Behaviour) -> list[tuple[str, str]]:
    return list(behaviour.shown_keys.items()) if isinstance(behaviour, Wired) else []
