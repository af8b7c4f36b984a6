"""What the viewer replays: a row for each pass of the tree.

It has a file of its own, which is bounded and may be lost, so that it never costs a trial's row.
"""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.packing import pack, unpack
from trialtree.launcher.storage.batch import Batch
from trialtree.launcher.storage.database import Database, Mode
from trialtree.launcher.storage.recorded_pass import RecordedPass, contents_of
from trialtree.trees.engine.journal import EVENT, MAX_EVENTS, Journal
from trialtree.trees.engine.notes import Note, with_jpeg

RECORDING = "recording.sqlite"
SCHEMA = """CREATE TABLE IF NOT EXISTS passes (
    trial INTEGER PRIMARY KEY, lanes INTEGER, verdict INTEGER,
    totals BLOB, events BLOB, notes TEXT, pictures BLOB
)"""
MAX_EVENT_BYTES = 2 * MAX_EVENTS * EVENT.itemsize
SPARE_DISK_BYTES = 64 * 2**20
"""With less than this free, the rest is left for the trials."""
PAGE_BYTES = 2**14
"""SQLite makes a system call for each page, and a pass of many lanes has a megabyte."""
EVICTED_SHARE = 0.1


class Recording(Database):
    """The viewer's recording in a run folder. To write to it, give its size in `megabytes`.

    Passes that come within `batch_seconds` of a write wait for the next, or for `flush` or `close`.
    """

    def __init__(
        self, folder: Path, mode: Mode, megabytes: int = 0, batch_seconds: float = 0
    ) -> None:
        super().__init__(folder / RECORDING, mode, durable=False)
        self._folder = folder
        self._batch = Batch(self._write, batch_seconds)
        self._cleanup.callback(self.flush)
        if megabytes:
            self._db.execute(f"PRAGMA page_size = {PAGE_BYTES}")  # Only a new file takes it.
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
        contents = contents_of(journal)
        contents["notes"] = {index: _stored(note) for index, note in contents["notes"].items()}
        contents["film"] = journal.filmer and journal.filmer.film()
        totals, events = journal.totals.astype("<f8").tobytes(), journal.events().tobytes()
        packed = totals, zlib.compress(events, 1), *pack(contents)
        self._batch.add((trial, lanes, journal.verdict, *packed))

    def flush(self) -> None:
        """Write the passes that wait in the batch."""
        self._batch.flush()

    def totals(self, before: int = 2**62) -> NDArray[np.float64] | None:
        """Return the journal's totals, of shape (3, nodes), as they last stood before a trial."""
        query = "SELECT totals FROM passes WHERE trial < ? ORDER BY trial DESC LIMIT 1"
        row = self._db.execute(query, [before]).fetchone()
        return np.frombuffer(row[0], "<f8").reshape(3, -1) if row else None

    def pass_of(self, trial: int) -> RecordedPass | None:
        """Return a trial's share of its pass, or None if it was not kept."""
        query = "SELECT * FROM passes WHERE trial <= ? ORDER BY trial DESC LIMIT 1"
        if (row := self._db.execute(query, [trial]).fetchone()) is None or trial >= row[0] + row[1]:
            return None
        first, lanes, verdict, _, packed, text, block = row
        events = zlib.decompressobj().decompress(packed, MAX_EVENT_BYTES)
        contents = unpack(text, block)
        if "notes" not in contents:
            contents = {"notes": _with_pictures(contents, block)}
        records = np.frombuffer(events, EVENT)
        return RecordedPass.of_lane(first, lanes, trial - first, verdict, records, contents)

    def _write(self, rows: list[tuple[object, ...]]) -> None:
        with suppress(sqlite3.Error, OSError):
            while rows and shutil.disk_usage(self._folder).free > SPARE_DISK_BYTES:
                if self._try_insert(rows):
                    break
                if not self._evict_oldest():  # The batch alone is too large for the file.
                    rows = rows[1:]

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


def _stored(note: Note) -> Note:
    if "sights" not in note:
        return note
    sights = note["sights"]
    public = [{n: v for n, v in s.items() if n != "picture" or not s["private"]} for s in sights]
    return note | {"sights": list(map(with_jpeg, public))}


def _with_pictures(notes: dict[str, Note], block: bytes) -> dict[str, Note]:
    """In format 1 there are only notes, and a "jpeg" is where its picture begins and ends."""
    for note in notes.values():
        for sight in note.get("sights", ()):
            sight["jpeg"] = block[slice(*sight["jpeg"])]
    return notes
