"""What a tree did in one pass: an event whenever a node begins to wait, ends, or is halted."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.ports import PortsMixin

from trialtree.core.config import Config
from trialtree.skills.context import Context
from trialtree.skills.skill import Skill
from trialtree.trees.engine.notes import plain, value_text

STATUSES = (Status.INVALID, Status.RUNNING, Status.SUCCESS, Status.FAILURE)
HALTED, RUNNING, SUCCESS, FAILURE = range(4)
MAX_EVENTS, MAX_NOTES = 2_000_000, 5000
ENDS, FAILURES, SECONDS = range(3)
ALL_NOTED, NOTED_EVERY = 12, 39
"""In a long pass, a leaf's ports and sights are noted for its first few events, then seldom.

The gap is odd, or a leaf that waits would be noted only as it begins, or only as it ends.
"""
Note = dict[str, Any]


class Journal:
    def __init__(self, behaviours: Sequence[Behaviour], context: Context) -> None:
        self._behaviours, self._context = behaviours, context
        self._numbers = {behaviour: number for number, behaviour in enumerate(behaviours)}
        self._keys = [_port_keys(behaviour) for behaviour in behaviours]
        self._now = context.rig.clock.now
        self._settings: dict[int, tuple[Config, str]] = {}
        self.enabled = True
        self.detailed = False
        """Note everything, for somebody who is stepping through."""
        self.totals = np.zeros((3, len(behaviours)))
        """Over the whole run: rows of ends, failures and seconds, with a column for each node."""
        self.sights: dict[str, Note] = {}
        """The latest of each title, whichever pass it is from."""
        self.begin()

    def begin(self) -> None:
        self.events = array("d")
        """Four numbers each: the tick, the seconds into the pass, the node and its status."""
        self.notes: dict[int, Note] = {}
        self.verdict: int | None = None
        """The event at which the first lane's trial was judged."""
        self.running: dict[Behaviour, float] = {}
        self.tick, self._began = 0, self._now()
        self._room = MAX_EVENTS * self.enabled
        self._first = next(iter(self._context.recorder.trials), None)
        self._until_note, self._noted = [1] * len(self._behaviours), [0] * len(self._behaviours)

    def ticked(self, behaviour: Behaviour) -> None:
        """This is called for every node in every tick, so it does little."""
        status, running, now = behaviour.status, self.running, self._now()
        number = self._numbers[behaviour]
        if status is Status.RUNNING:
            if behaviour in running:
                return
            running[behaviour] = now
        elif behaviour in running:
            self.totals[SECONDS, number] += now - running.pop(behaviour)
        if not self._room:
            return
        self._room -= 1
        code = SUCCESS if status is Status.SUCCESS else STATUSES.index(status)
        self.events.extend((self.tick, now - self._began, number, code))
        if self.verdict is None and self._first and self._first.success is not None:
            self.verdict = self._last
        self._until_note[number] -= 1
        if not self._until_note[number] or code == FAILURE or self.detailed:
            self._note(behaviour, number, behaviour.feedback_message * (code == FAILURE))

    def end_tick(self) -> None:
        for behaviour in [each for each in self.running if each.status is Status.INVALID]:
            self.ticked(behaviour)
        self.tick += 1

    def blame(self, leaf: Behaviour, error: str) -> None:
        """An error ended the pass in this leaf. Nothing is drawn: a robot may still be moving."""
        if self._room:
            number = self._numbers[leaf]
            self.events.extend((self.tick, self._now() - self._began, number, FAILURE))
            self.notes[self._last] = {"ports": self.ports(number), "message": error}

    def end(self) -> None:
        _, _, nodes, codes = np.frombuffer(self.events).reshape(-1, 4).T
        for row, counted in ((ENDS, codes >= SUCCESS), (FAILURES, codes == FAILURE)):
            self.totals[row] += np.bincount(nodes.astype(int), counted, len(self._behaviours))
        for behaviour in self._behaviours:  # However long the pass was, its end is seen.
            if isinstance(behaviour, Skill) and behaviour.sights and self.events:
                self._note_sights(behaviour, self.notes.setdefault(self._last, {}))

    def ports(self, number: int) -> dict[str, str]:
        stored = Blackboard.storage
        values = ((name, stored.get(key)) for name, key in self._keys[number])
        return {name: self._value_text(value) for name, value in values if value is not None}

    @property
    def _last(self) -> int:
        return len(self.events) // 4 - 1

    def _note(self, behaviour: Behaviour, number: int, message: str) -> None:
        self._noted[number] = noted = self._noted[number] + 1
        self._until_note[number] = 1 if noted < ALL_NOTED else max(NOTED_EVERY, noted)
        worth_it = message or self._keys[number] or not behaviour.children
        if worth_it and (len(self.notes) < MAX_NOTES or self.detailed):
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
            self._settings = dict(list(self._settings.items())[-31:])
            self._settings[id(value)] = value, value_text(value)
        return self._settings[id(value)][1]


def _port_keys(behaviour: Behaviour) -> list[tuple[str, str]]:
    if not isinstance(behaviour, PortsMixin):
        return []
    client, names = (
        behaviour.blackboard_client,
        [*behaviour.input_ports(), *behaviour.output_ports()],
    )
    return [(name, client.remappings[client.absolute_name(name)]) for name in names]
