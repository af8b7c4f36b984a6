"""A run's SQLite files."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal

Mode = Literal["ro", "rw", "rwc"]


class Database:
    def __init__(self, path: Path, mode: Mode, durable: bool) -> None:
        """What a `durable` one has committed outlives a power cut. Any outlives a kill."""
        self._path, self._writable = path, mode != "ro"
        address = f"{path.resolve().as_uri()}?mode={mode}"
        # A rig's supervisor stores the last row, if the run's own thread is stuck for good.
        self._db = sqlite3.connect(address, uri=True, check_same_thread=False)
        try:
            self._db.execute("PRAGMA trusted_schema = OFF")
            if self._writable:  # Readers then never block the run.
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        if self._writable:
            # Back to one file, which can be copied or read-only. An open reader prevents that.
            with suppress(sqlite3.Error):
                self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._db.close()
