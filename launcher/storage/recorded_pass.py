"""A pass of the tree as one of its lanes saw it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.trees.engine.endings import UNKNOWN
from trialtree.trees.engine.journal import Journal
from trialtree.trees.engine.notes import Note, of_lane, port_text


@dataclass(frozen=True, eq=False)
class RecordedPass:
    """One trial's share of a pass. With several lanes, it ends where that trial did."""

    trial: int
    """The number of the first lane's trial."""
    lanes: int
    lane: int
    verdict: int | None
    """The index of the event at which the trial was judged."""
    events: NDArray[Any]
    """Records of the type EVENT."""
    notes: dict[int, Note]
    """By the index of their event, in order. Their ports are text."""
    film: Note | None = None
    """From `Filmer.film`, still with all the lanes."""
    last_keys: Note = field(default_factory=dict)
    """The numbers in each key of the blackboard as the trial ended, if it was a loop's step."""

    @classmethod
    def of(cls, journal: Journal, trial: int, lanes: int) -> "RecordedPass":
        """Return a copy of the pass under way, as its live lane sees it. Any thread may call it."""
        contents = contents_of(journal)
        return cls.of_lane(trial, lanes, journal.lane, journal.verdict, journal.events(), contents)

    @classmethod
    def of_lane(
        cls,
        trial: int,
        lanes: int,
        lane: int,
        verdict: int | None,
        events: NDArray[Any],
        contents: Note,
    ) -> "RecordedPass":
        """Return one lane's share of a pass, from its events and `contents_of` its journal."""
        notes = {int(index): note for index, note in contents["notes"].items()}
        notes = {index: note for index, note in notes.items() if index < len(events)}
        last_keys: Note = {}
        if endings := contents.get("endings"):
            if (end := int(endings["events"][lane])) != UNKNOWN and end < len(events):
                if lane in endings["captured"]:
                    last_keys = of_lane(endings["keys"], lane)
                    for index, note in _last_step(contents, events[: end + 1], last_keys).items():
                        notes[index] = note | notes.get(index, {})
                if lanes > 1:
                    verdict = end
                    events, notes = _cut(events, notes, end, endings["events"])
        elif lane:  # An older recording has only the first lane's ports and pictures.
            verdict, notes = None, {index: _of_all_lanes(note) for index, note in notes.items()}
        own = {index: _with_text(of_lane(notes[index], lane)) for index in sorted(notes)}
        return cls(trial, lanes, lane, verdict, events, own, contents.get("film"), last_keys)


def contents_of(journal: Journal) -> Note:
    """Return all that a journal holds of a pass beside its events, as plain data."""
    endings = journal.endings.note()
    return {
        "notes": dict(journal.notes),
        "endings": endings,
        "ports": journal.keys if endings["keys"] else [],
    }


def _last_step(contents: Note, events: NDArray[Any], keys: Note) -> dict[int, Note]:
    """Return notes for the leaves of the round in which a lane ended, at the last of `events`."""
    nodes = events["node"]
    [earlier] = np.nonzero(nodes[:-1] == nodes[-1])
    first = int(earlier[-1]) + 1 if len(earlier) else 0
    notes = {}
    for index, node in enumerate(nodes[first:].tolist(), first):
        if wiring := contents["ports"] and contents["ports"][node]:
            ports = {name: keys[key] for name, key in wiring.items() if key in keys}
            notes[index] = {"ports": ports, "message": ""}
            if opinion := contents["endings"]["opinions"].get(str(node)):
                notes[index]["sights"] = [opinion]
    return notes


def _cut(
    events: NDArray[Any], notes: dict[int, Note], end: int, ends: NDArray[Any]
) -> tuple[NDArray[Any], dict[int, Note]]:
    """Leave out the rounds that only other lanes took part in."""
    last = int(ends.max())
    if end == last and ends.min() != UNKNOWN:
        return events, notes
    same_way = ends.min() != UNKNOWN and events["node"][last:][:1] == events["node"][end]
    tail = events[last + 1 :].copy() if np.any(same_way) else events[:0].copy()
    for name in ("tick", "time") if len(tail) else ():
        tail[name] = tail[name] - events[name][last] + events[name][end]
    kept = {index: note for index, note in notes.items() if index <= end}
    if len(tail):  # Their ports are from a later step, but why they failed holds for all.
        for index, note in notes.items():
            if index > last:
                kept[index - last + end] = note | {"ports": {}, "sights": []}
    return np.concatenate([events[: end + 1], tail]), kept


def _of_all_lanes(note: Note) -> Note:
    sights = note.get("sights", ())
    own = [s for s in sights if any(mark["lanes"] > 1 for mark in s.get("marks", ()))]
    return note | {"ports": {}, "message": note.get("message", ""), "sights": own}


def _with_text(note: Note) -> Note:
    if "ports" not in note:
        return note
    return note | {"ports": {name: port_text(value) for name, value in note["ports"].items()}}
