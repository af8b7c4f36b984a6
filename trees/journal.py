"""What a tree did in one pass: an event whenever a node begins to wait, ends, or is halted."""

from array import array
from collections.abc import Sequence
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.ports import PortsMixin

from trialtree.core.config import Config
from trialtree.skills.context import Context
from trialtree.skills.skill import Skill
from trialtree.trees.notes import brief, plain

STATUSES = (Status.INVALID, Status.RUNNING, Status.SUCCESS, Status.FAILURE)
HALTED, RUNNING, SUCCESS, FAILURE = range(4)
MOST_EVENTS, MOST_NOTES = 2_000_000, 5000
ALL_NOTED, NOTED_EVERY = 12, 25
"""In a long pass, a leaf's ports and sights are noted for its first few ends, and then seldom."""
Note = dict[str, Any]


class Journal:
    def __init__(self, behaviours: Sequence[Behaviour], context: Context) -> None:
        self.behaviours, self._context = behaviours, context
        self._numbers = {behaviour: number for number, behaviour in enumerate(behaviours)}
        self._keys = [_port_keys(behaviour) for behaviour in behaviours]
        self._now = context.rig.clock.now
        self._settings: dict[int, tuple[Config, str]] = {}
        self.keeping = True
        self.thorough = False
        """Note everything, for somebody who is stepping through."""
        self.ends, self.failures, self.seconds = ([0.0] * len(behaviours) for _ in range(3))
        """For each node, over the whole run."""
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
        self._unnoted, self._noted = ([0] * len(self.behaviours) for _ in range(2))

    def ticked(self, behaviour: Behaviour) -> None:
        status = behaviour.status
        if status is Status.RUNNING:
            if behaviour in self.running:
                return
            since = self.running[behaviour] = self._now()
        else:
            since = self.running.pop(behaviour, self._now())
        if self.keeping:
            self._keep(behaviour, STATUSES.index(status), since)

    def end_tick(self) -> None:
        for behaviour in [each for each in self.running if each.status is Status.INVALID]:
            self.ticked(behaviour)
        self.tick += 1

    def blame(self, leaf: Behaviour | None, error: str) -> None:
        """An error ended the pass in this leaf. Nothing is drawn: a robot may still be moving."""
        if self.keeping and leaf and len(self.events) < 4 * MOST_EVENTS:
            number = self._numbers[leaf]
            self.failures[number] += 1
            self.notes[len(self.events) // 4] = {"ports": self.ports(number), "message": error}
            self.events.extend((self.tick, self._now() - self._began, number, FAILURE))

    def end(self) -> None:
        last = len(self.events) // 4 - 1
        for behaviour in self.behaviours:  # However long the pass was, its end is seen.
            if isinstance(behaviour, Skill) and behaviour.sights and last >= 0:
                self._note_sights(behaviour, self.notes.setdefault(last, {}))

    def ports(self, number: int) -> dict[str, str]:
        stored = Blackboard.storage
        values = ((name, stored.get(key)) for name, key in self._keys[number])
        return {name: self._brief(value) for name, value in values if value is not None}

    def _keep(self, behaviour: Behaviour, code: int, since: float) -> None:
        number, now, index = self._numbers[behaviour], self._now(), len(self.events) // 4
        self.seconds[number] += now - since
        self.ends[number] += code >= SUCCESS
        self.failures[number] += code == FAILURE
        if index >= MOST_EVENTS:
            return
        self.events.extend((self.tick, now - self._began, number, code))
        if self.verdict is None and code >= SUCCESS and not behaviour.children:
            trials = self._context.recorder.trials
            self.verdict = index if trials and trials[0].success is not None else None
        if code == FAILURE or (
            (self._keys[number] or not behaviour.children) and self._is_due(number)
        ):
            self._note(behaviour, index, behaviour.feedback_message * (code == FAILURE))

    def _is_due(self, number: int) -> bool:
        self._unnoted[number] += 1
        noted = self._noted[number]
        if (
            noted >= ALL_NOTED
            and self._unnoted[number] < max(NOTED_EVERY, noted)
            and not self.thorough
        ):
            return False
        self._unnoted[number], self._noted[number] = 0, noted + 1
        return True

    def _note(self, behaviour: Behaviour, index: int, message: str) -> None:
        if len(self.notes) < MOST_NOTES or self.thorough:
            self.notes[index] = note = {
                "ports": self.ports(self._numbers[behaviour]),
                "message": message,
            }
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

    def _brief(self, value: object) -> str:
        if not isinstance(value, Config):
            return brief(value)
        if id(value) not in self._settings:  # They never change, and are slow to print.
            self._settings = dict(list(self._settings.items())[-31:])
            self._settings[id(value)] = value, brief(value)
        return self._settings[id(value)][1]


def _port_keys(behaviour: Behaviour) -> list[tuple[str, str]]:
    if not isinstance(behaviour, PortsMixin):
        return []
    client, names = (
        behaviour.blackboard_client,
        [*behaviour.input_ports(), *behaviour.output_ports()],
    )
    return [(name, client.remappings[client.absolute_name(name)]) for name in names]
