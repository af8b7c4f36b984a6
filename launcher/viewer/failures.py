"""Finding the failures in one pass of a tree, and tracing each to the one that caused it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtree.launcher.storage.recorded_pass import RecordedPass
from trialtree.launcher.viewer.playback import FlatTree
from trialtree.trees.engine.journal import FAILURE, RUNNING, SUCCESS, Note

FALLBACKS = ("Fallback", "ReactiveFallback", "Selector")
RETRIES = ("Retry", "RetryUntilSuccessful")


@dataclass(frozen=True, eq=False)
class Origin:
    """A failure that began in its own node, and was not passed up by a child."""

    at: int
    """The index of its event."""
    node: int
    note: Note
    """Its "message", and what `evidence` found."""
    routine: bool = False
    """Whether it is only a check by which the tree picks a branch."""
    steps: tuple[str, ...] = ()
    """If it happened within a learned step: its path there, and within each further one."""

    @property
    def message(self) -> str:
        """Why it failed, or "" if that was not kept."""
        return str(self.note.get("message", ""))

    def inside(self) -> list["Origin"]:
        """Return the failures within it, if it is a learned step."""
        notes = self.note.get("inside", ())
        return [Origin(self.at, self.node, n, steps=(*self.steps, n["path"])) for n in notes]

    def repeats(self, other: "Origin") -> bool:
        """Whether it only reports another's failure, as GiveUp does."""
        if not other.message or other.message not in self.message:
            return False
        if other.steps[:-1] == self.steps and other.steps:
            return True
        same_leaf = (self.node, self.steps) == (other.node, other.steps)
        own_words = self.message == other.message and "uses" in self.note
        return not (same_leaf or own_words or self.note.get("fatal"))


class Failures:
    """The failures of one pass, which may have been cut short or still be under way."""

    def __init__(self, tree: FlatTree, recorded: RecordedPass) -> None:
        self._tree, self._notes = tree, recorded.notes
        self._nodes, self._statuses = recorded.events["node"], recorded.events["status"]
        self._ends: dict[int, list[int]] = {}

    @cached_property
    def origins(self) -> list[Origin]:
        """In order. Of a long pass, those that have notes, and each node's last."""
        failures = np.flatnonzero(self._statuses == FAILURE)
        last = dict(zip(self._nodes[failures].tolist(), failures.tolist(), strict=True))
        noted = (at for at in self._notes if at < len(self._nodes))
        known = {*last.values(), *(at for at in noted if self._statuses[at] == FAILURE)}
        return [self._origin(at) for at in sorted(known) if not self._failed_children(at)]

    @cached_property
    def real(self) -> list[Origin]:
        """Those that are neither routine, nor only report an earlier one."""
        return [each for each in self.origins if not each.routine and self.root(each).at == each.at]

    def cause(self, at: int) -> Origin:
        """Return the failure at the bottom of the one in this event."""
        if not (children := self._failed_children(at)):
            return self.root(self._origin(at))
        if self._tree.nodes[self._nodes[at]].tag not in FALLBACKS:
            return self.cause(children[-1])
        causes = list(map(self.cause, children))  # The later branches were attempts to recover.
        return next((each for each in causes if not each.routine), causes[-1])

    def latest_cause(self, node: int, until: int) -> Origin | None:
        """Return why a node failed, if its last end up to this event was a failure."""
        end = self.last_end(node, until)
        return self.cause(end) if end is not None and self._statuses[end] == FAILURE else None

    def root(self, origin: Origin) -> Origin:
        """Return the failure that this one reports, or else itself."""
        before = bisect_left(self.origins, origin.at, key=lambda each: each.at)
        if before and origin.repeats(earlier := self.origins[before - 1]):
            return self.root(earlier)
        return _innermost(origin)

    def quoted_in(self, message: str) -> Origin | None:
        """Return the cause of the last real failure that a trial's message quotes, if any."""
        quoted = (e for e in reversed(self.origins) if e.message and e.message in message)
        return next((self.root(each) for each in quoted if not each.routine), None)

    def unrecovered(self) -> list[Origin]:
        """Return those that cut a decision's motions short, though the tree went on."""
        own = [each for each in self.real if each.note.get("aborts") and not self._retried(each)]
        for at, note in self._notes.items():
            if "inside" in note and at < len(self._nodes) and self._statuses[at] == SUCCESS:
                inside = Origin(at, int(self._nodes[at]), note).inside()
                own += [each for each in inside if each.note.get("aborts")]
        return sorted(map(_innermost, own), key=lambda each: each.at)

    def failed_nodes(self, until: int) -> list[int]:
        """Return the nodes that real failures have brought down, up to an event."""
        failed: set[int] = set()
        for origin in self.real:
            at = origin.at
            while at <= until and self._statuses[at] == FAILURE:
                failed.add(node := int(self._nodes[at]))
                at += 1
                if at == len(self._nodes) or self._nodes[at] != self._tree.parents[node]:
                    break
        return sorted(failed)

    def last_end(self, node: int, until: int) -> int | None:
        """Return the last event, up to this one, in which a node ended."""
        ends = self._ends_of(node)
        return ends[place - 1] if (place := bisect_left(ends, until + 1)) else None

    def _ends_of(self, node: int) -> list[int]:
        if node not in self._ends:
            ended = (self._nodes == node) & (self._statuses != RUNNING)
            self._ends[node] = np.flatnonzero(ended).tolist()
        return self._ends[node]

    def _failed_children(self, at: int) -> list[int]:
        """The events in which a node's children last failed, since it began."""
        node = int(self._nodes[at])
        if self._notes.get(at, {}).get("fatal"):
            return []
        began = self.last_end(node, at - 1) or -1
        ends = (self.last_end(child, at) for child in self._tree.children[node])
        return sorted(
            e for e in ends if e is not None and e > began and self._statuses[e] == FAILURE
        )

    def _origin(self, at: int) -> Origin:
        node = int(self._nodes[at])
        note = self._notes.get(at, {})
        if "routine" in note or note.get("fatal"):
            return Origin(at, node, note, note.get("routine", False))
        # Without evidence, a Fallback's early leaf that did not wait passes for a check.
        parent = self._tree.parents[node]
        early = parent >= 0 and self._tree.children[parent][-1] != node
        since = self.last_end(node, at - 1) or 0
        waited = bool((self._nodes[since + 1 : at] == node).any())
        is_check = early and self._tree.nodes[parent].tag in FALLBACKS and not waited
        return Origin(at, node, note, is_check)

    def _retried(self, origin: Origin) -> bool:
        for node in self._ancestors(origin.node):
            if self._tree.nodes[node].tag in RETRIES:
                ends = self._ends_of(node)
                place = bisect_left(ends, origin.at)
                if place < len(ends) and self._statuses[ends[place]] == SUCCESS:
                    return True
        return False

    def _ancestors(self, node: int) -> Iterator[int]:
        while (node := self._tree.parents[node]) >= 0:
            yield node


def _innermost(origin: Origin) -> Origin:
    """Follow a learned step's failure into its own tree."""
    inside = origin.inside()
    if not inside or not (inside[-1].note.get("fatal") or origin.repeats(inside[-1])):
        return origin
    return _innermost(_first_reported(inside))


def _first_reported(origins: Sequence[Origin]) -> Origin:
    place = len(origins) - 1
    while place and origins[place].repeats(origins[place - 1]):
        place -= 1
    return origins[place]
