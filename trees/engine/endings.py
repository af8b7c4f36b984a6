"""Each lane's last step, which would seldom be among the few that a long pass notes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from py_trees.blackboard import Blackboard

from trialtree.core.sights import FirstOfLanes
from trialtree.skills.decisions import StepDecision
from trialtree.skills.stepping import Act
from trialtree.trees.engine.notes import FIELDS, LANES, Note, numeric_parts, plain

UNKNOWN = -1


class Endings:
    """Gathers a row for each lane, as that lane's trial ends.

    Args:
        lanes: How many there are.
        keys: Those on the blackboard whose numbers are kept.
        actors: The leaves that ask the learner, by their numbers.

    Attributes:
        events: For each lane, the index of the event in which it ended, or UNKNOWN.
    """

    def __init__(self, lanes: int, keys: Sequence[str], actors: Mapping[int, Act]) -> None:
        self.events = np.full(lanes, UNKNOWN)
        self._keys, self._actors = keys, actors
        self._tables: list[tuple[str, str, NDArray[Any]]] = []
        """A key, a field and its rows, for each numeric field at the first ending."""
        self._steps: list[tuple[Sequence[int], list[StepDecision | None]]] = []

    def capture(self, ended: Sequence[int], event: int) -> None:
        """Keep the rows of the lanes that have just ended, in the event with this index."""
        stored = Blackboard.storage
        if not self._steps:
            self._tables = list(self._new_tables())
        rows: Any = ended[0] if len(ended) == 1 else np.array(ended)  # An int is much quicker.
        self.events[rows] = event
        self._steps.append((ended, [act.last_step for act in self._actors.values()]))
        for key, name, table in self._tables:
            try:
                part = getattr(stored[key], name) if name else stored[key]
                table[rows] = part[rows] if type(part) is np.ndarray else part
            except (AttributeError, LookupError, TypeError, ValueError):  # It is of another kind.
                self._tables = [each for each in self._tables if each[0] != key]

    def note(self) -> Note:
        """Return "events", the lanes that were "captured", and their "keys" and "opinions"."""
        keys: Note = {}
        for key, name, table in self._tables:
            if name:
                keys.setdefault(key, {FIELDS: {}})[FIELDS][name] = {LANES: table}
            else:
                keys[key] = {LANES: table}
        steps, opinions = self._steps.copy(), {}
        for place, node in enumerate(self._actors):
            if made := [(ended, step) for ended, each in steps if (step := each[place])]:
                with suppress(TypeError, ValueError):  # A user's learner may give anything.
                    opinions[str(node)] = plain(self._merged(made).opinion(), len(self.events))
        captured = [lane for ended, _ in steps for lane in ended]
        return {"events": self.events, "captured": captured, "keys": keys, "opinions": opinions}

    def _new_tables(self) -> Iterator[tuple[str, str, NDArray[Any]]]:
        lanes = len(self.events)
        for key in self._keys:
            if not isinstance(value := Blackboard.storage.get(key), FirstOfLanes):
                for name, part in numeric_parts(value, lanes):
                    if part.shape[:1] in ((), (lanes,)):
                        yield key, name, np.zeros((lanes, *part.shape[1:]), part.dtype)

    def _merged(self, made: list[tuple[Sequence[int], StepDecision]]) -> StepDecision:
        """One decision, in which each lane has the row of its own last step."""
        first = made[0][1]

        def blank(like: NDArray[Any]) -> NDArray[Any]:
            return np.full((len(self.events), like.shape[1]), np.nan)

        actions = blank(first.actions)
        estimates = {heading: blank(rows) for heading, rows in first.estimates.items()}
        for ended, step in made:
            for lane in ended:
                if step.lanes is None or lane in step.lanes:
                    row = lane if step.lanes is None else int(step.lanes.searchsorted(lane))
                    actions[lane] = step.actions[row]
                    for heading, rows in step.estimates.items():
                        if heading in estimates and row < len(rows):
                            estimates[heading][lane] = rows[row]
        return StepDecision(first.space, estimates, actions, None)
