"""A run's SQLite files.

They use a rollback journal, because a write-ahead log needs shared memory, which a network disk
does not give. Format-1 runs that were killed may still have such a log.
"""

import shutil
import sqlite3
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

Mode = Literal["ro", "rw", "rwc"]
BUSY_SECONDS = 30.0
"""How long a reader and the writer wait for each other. Each holds its lock for milliseconds."""
SIDECARS = ("-journal", "-wal")


class Database:
    """One SQLite file, opened read-only, for writing, or to be created.

    What has been committed outlives a kill. If it is `durable`, it outlives a power cut too.
    """

    def __init__(self, path: Path, mode: Mode, durable: bool) -> None:
        self._path = path
        with ExitStack() as self._cleanup:
            if mode == "ro":
                self._open_to_read()
            else:
                self._open_to_write(mode, durable)
            self._cleanup = self._cleanup.pop_all()

    def close(self) -> None:
        """Close the file, and remove its journal or its temporary copy."""
        self._cleanup.close()

    def _connect(self, path: Path, mode: Mode) -> None:
        uri = f"{path.resolve().as_uri()}?mode={mode}"
        # Another thread stores the interrupted trial when the tree's own is stuck.
        self._db = sqlite3.connect(uri, timeout=BUSY_SECONDS, uri=True, check_same_thread=False)
        self._cleanup.callback(self._db.close)
        self._db.execute("PRAGMA trusted_schema = OFF")

    def _open_to_read(self) -> None:
        self._connect(self._path, "ro")
        try:
            self._db.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise
            # A killed writer left a journal or a log, and SQLite must write to apply it.
            copy = Path(self._cleanup.enter_context(TemporaryDirectory()), self._path.name)
            for suffix in ("", *SIDECARS):
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{self._path}{suffix}", f"{copy}{suffix}")
            self._connect(copy, "rw")

    def _open_to_write(self, mode: Mode, durable: bool) -> None:
        self._connect(self._path, mode)
        # With an exclusive lock, a leftover log is merged without shared memory.
        self._db.executescript(f"""
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = TRUNCATE;
            PRAGMA locking_mode = NORMAL;
            PRAGMA synchronous = {"FULL" if durable else "OFF"};
            PRAGMA schema_version;
        """)
        self._cleanup.callback(self._remove_journal)

    def _remove_journal(self) -> None:
        with suppress(sqlite3.Error):
            self._db.execute("PRAGMA journal_mode = DELETE")
