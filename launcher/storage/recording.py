"""What the viewer replays: a row for each pass of the tree.

It has a file of its own, which is bounded and may be lost, so that it never costs a trial's row.
"""

import json
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.launcher.storage.batch import Batch
from trialtree.launcher.storage.database import Database, Mode
from trialtree.trees.engine.journal import EVENT_LENGTH, MAX_EVENTS, Journal, Note

RECORDING = "recording.sqlite"
SCHEMA = """CREATE TABLE IF NOT EXISTS passes (
    trial INTEGER PRIMARY KEY, lanes INTEGER, verdict INTEGER,
    totals BLOB, events BLOB, notes TEXT, pictures BLOB
)"""
EVENT = np.dtype([("tick", "<u4"), ("time", "<f4"), ("node", "<u2"), ("status", "u1")])
SPARE_DISK_BYTES = 64 * 2**20
"""With less than this free, the rest is left for the trials."""
EVICTED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class RecordedPass:
    """One pass of the tree, as the journal had it."""

    trial: int
    """The number of the first lane's trial."""
    lanes: int
    verdict: int | None
    """The index of the event at which that trial was judged."""
    events: NDArray[Any]
    """Records of the type EVENT."""
    notes: dict[int, Note]
    pictures: bytes
    """A scene's `jpeg` is where its picture begins and ends in these."""


class Recording(Database):
    """The viewer's recording in a run folder. To write to it, give its size in `megabytes`.

    Passes that come within `batch_seconds` of a write wait for the next, or for `close`.
    """

    def __init__(
        self, folder: Path, mode: Mode, megabytes: int = 0, batch_seconds: float = 0
    ) -> None:
        super().__init__(folder / RECORDING, mode, durable=False)
        self._folder = folder
        self._batch = Batch(self._write, batch_seconds)
        self._cleanup.callback(self._batch.flush)
        if megabytes:
            [size] = self._db.execute("PRAGMA page_size").fetchone()
            self._db.execute(f"PRAGMA max_page_count = {megabytes * 2**20 // size}")
            self._db.execute(SCHEMA)

    @classmethod
    @contextmanager
    def read(cls, folder: Path) -> Iterator["Recording"]:
        """Open it read-only for a block, and raise InputError if it is missing or damaged."""
        try:
            with closing(cls(folder, "ro")) as recording:
                yield recording
        except (sqlite3.Error, zlib.error, ValueError, TypeError) as error:
            exists = (folder / RECORDING).exists()
            problem = f"{RECORDING} is damaged: {error}" if exists else "This run has no recording."
            raise InputError(problem) from None

    def add(self, trial: int, lanes: int, journal: Journal) -> None:
        """Store a pass, evicting the oldest if it is full. A failure to write is ignored."""
        events = np.empty(len(journal.events) // EVENT_LENGTH, EVENT)
        for name, column in zip(
            EVENT.names or (),
            np.frombuffer(journal.events).reshape(-1, EVENT_LENGTH).T,
            strict=True,
        ):
            events[name] = column
        totals = journal.totals.astype("<f8")
        packed = (
            totals.tobytes(),
            zlib.compress(events.tobytes(), 1),
            *_split_pictures(journal.notes),
        )
        self._batch.add((trial, lanes, journal.verdict, *packed))

    def totals(self, before: int = 2**62) -> NDArray[np.float64] | None:
        """Return the journal's totals, of shape (3, nodes), as they last stood before a trial."""
        query = "SELECT totals FROM passes WHERE trial < ? ORDER BY trial DESC LIMIT 1"
        row = self._db.execute(query, [before]).fetchone()
        return np.frombuffer(row[0], "<f8").reshape(3, -1) if row else None

    def pass_of(self, trial: int) -> RecordedPass | None:
        """Return the pass in which a trial was made, or None if it was not kept."""
        query = "SELECT * FROM passes WHERE trial <= ? ORDER BY trial DESC LIMIT 1"
        if (row := self._db.execute(query, [trial]).fetchone()) is None or trial >= row[0] + row[1]:
            return None
        first, lanes, verdict, _, packed, notes, pictures = row
        events = zlib.decompressobj().decompress(packed, MAX_EVENTS * EVENT.itemsize)
        indexed = {int(index): note for index, note in json.loads(notes).items()}
        return RecordedPass(first, lanes, verdict, np.frombuffer(events, EVENT), indexed, pictures)

    def _write(self, rows: list[tuple[object, ...]]) -> None:
        with suppress(sqlite3.Error, OSError):
            while shutil.disk_usage(self._folder).free > SPARE_DISK_BYTES:
                if self._try_insert(rows) or not self._evict_oldest():
                    break

    def _try_insert(self, rows: list[tuple[object, ...]]) -> bool:
        try:
            with self._db:
                self._db.executemany(
                    "INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?, ?, ?, ?)", rows
                )
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            return False
        return True

    def _evict_oldest(self) -> bool:
        [count] = self._db.execute("SELECT count(*) FROM passes").fetchone()
        oldest = "SELECT trial FROM passes ORDER BY trial LIMIT ?"
        with self._db:
            how_many = int(count * EVICTED_SHARE) + 1
            self._db.execute(f"DELETE FROM passes WHERE trial IN ({oldest})", [how_many])
        return bool(count)


def _split_pictures(notes: dict[int, Note]) -> tuple[str, bytes]:
    pictures = bytearray()

    def moved(sight: Note) -> Note:
        start = len(pictures)
        pictures.extend(b"" if sight.get("private") else sight.get("jpeg", b""))
        return sight | {"jpeg": [start, len(pictures)]}

    kept = {
        index: note | {"sights": list(map(moved, note["sights"]))} if "sights" in note else note
        for index, note in notes.items()
    }
    return json.dumps(kept, separators=(",", ":")), bytes(pictures)
