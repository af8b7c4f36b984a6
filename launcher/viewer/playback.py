"""Reconstructing a tree's state at any event of a recorded pass, and moving between events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.launcher.storage.recorded_pass import RecordedPass
from trialtree.launcher.viewer.sights import sights_for_page
from trialtree.trees.engine.journal import HALTED, RUNNING, SUCCESS, Note
from trialtree.trees.engine.node import Node

LETTERS = "hrsfk"
"""A letter for each of the journal's statuses: halted, running, success, failure and skipped."""
IDLE = "-"


class FlatTree:
    """A tree's nodes by number, parents first, with each one's children and parent."""

    def __init__(self, tree: Node) -> None:
        self.nodes = list(tree.walk())
        numbers = {id(node): number for number, node in enumerate(self.nodes)}
        self.children = [[numbers[id(child)] for child in node.children] for node in self.nodes]
        self.parents = [-1] * len(self.nodes)
        for parent, children in enumerate(self.children):
            for child in children:
                self.parents[child] = parent


class Playback:
    """One recorded pass. Throughout, `at` is the index of an event, from 0 to `last`."""

    def __init__(self, tree: FlatTree, recorded: RecordedPass) -> None:
        self._tree, self.recorded = tree, recorded
        self._nodes, self._statuses = recorded.events["node"], recorded.events["status"]
        self.last = len(self._nodes) - 1

    def frame(self, at: int) -> dict[str, Any]:
        """Return the statuses, ports and sights at an event, as JSON for the page."""
        statuses, details, sights = self.statuses_at(at), {}, list[Note]()
        for index, note in self.recorded.notes.items():
            if index <= at:
                sights += (sight | self._age(index, at) for sight in note.get("sights", ()))
                if "ports" in note and statuses[node := int(self._nodes[index])] != IDLE:
                    tick = int(self.recorded.events["tick"][index])
                    details[node] = {
                        "ports": note["ports"],
                        "message": note["message"],
                        "tick": tick,
                    }
        tick, time, node, _ = self.recorded.events[at].tolist()
        return {
            "at": at,
            "last": self.last,
            "tick": tick,
            "time": time,
            "node": node,
            "statuses": statuses,
            "details": details,
            "sights": sights_for_page(sights, self.recorded.lane),
        }

    def tick_after(self, at: int) -> int:
        """Return the last event of the tick that the next event is in."""
        ticks = self.recorded.events["tick"]
        return int(np.searchsorted(ticks, ticks[min(at + 1, self.last)], "right")) - 1

    def tick_before(self, at: int) -> int:
        """Return the last event of the previous tick."""
        ticks = self.recorded.events["tick"]
        return max(int(np.searchsorted(ticks, ticks[at])) - 1, 0)

    def last_event_by(self, field: str, value: float) -> int:
        """Return the last event whose "tick" or "time" is at most a value, or else the first."""
        column = self.recorded.events[field]
        limit = np.float32(value) if field == "time" else value
        return max(int(np.searchsorted(column, limit, "right")) - 1, 0)

    def _age(self, index: int, at: int) -> Note:
        """Return the "tick" of what a leaf showed, if it has run again without being noted."""
        later = slice(index + 1, at + 1)
        again = (self._nodes[later] == self._nodes[index]) & (self._statuses[later] == SUCCESS)
        own_end = self._statuses[index] == RUNNING
        return {"tick": int(self.recorded.events["tick"][index])} if again.sum() > own_end else {}

    def _latest(self, at: int, among: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
        """Return the index of each node's last event up to this one, or −1."""
        indices = np.arange(at + 1) if among is None else np.flatnonzero(among)
        latest = np.full(len(self._tree.nodes), -1)
        np.maximum.at(latest, self._nodes[indices], indices)
        return latest

    def statuses_at(self, at: int) -> str:
        """Return a status letter for each node.

        A parent's event follows its children's, and a loop's earlier rounds are not shown.
        """
        statuses, parents = self._statuses[: at + 1], self._tree.parents
        ending = statuses != RUNNING
        ended = self._latest(at, ending)
        ending[ended[ended >= 0]] = False
        ended_before, active = self._latest(at, ending), self._latest(at, statuses != HALTED)
        for node in range(len(parents) - 1, 0, -1):
            active[parents[node]] = max(active[parents[node]], active[node])
        since = np.where(active > ended, ended, ended_before)
        letters = []
        for node, parent in enumerate(parents):
            floor = since[parent] if node else -1
            since[node] = max(since[node], floor)
            code = RUNNING if active[node] > ended[node] else statuses[ended[node]]
            letters.append(LETTERS[code] if active[node] > floor else IDLE)
        return "".join(letters)
