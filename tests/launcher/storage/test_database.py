"""A run's SQLite files, after a kill and beside readers."""

import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import trialtree
from tests.support import LEVER, events
from trialtree.launcher.storage import database, store
from trialtree.launcher.storage.run_folder import RunFolder

KILLED_WITH_A_LOG = """
import os, sqlite3
for name, table in (("trials", "trials"), ("recording", "passes")):
    db = globals()[name] = sqlite3.connect(f"run/{name}.sqlite", isolation_level=None)
    rows = db.execute(f"SELECT * FROM {table}").fetchall()
    db.executescript(f"DELETE FROM {table}; PRAGMA journal_mode = WAL")
    db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
os._exit(0)
"""
KILLED_IN_A_COMMIT = """
import os, sqlite3
db = sqlite3.connect("run/trials.sqlite")
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE trials SET message = hex(zeroblob(100000))")
os._exit(0)
"""


def test_a_running_run_has_all_its_rows_in_the_main_files():
    def copy(progress):
        if progress.done == 3:
            shutil.copytree("run", "copy", ignore=shutil.ignore_patterns("*.sqlite-*"))
            assert not list(Path("run").glob("*-shm"))

    trialtree.run(LEVER, trials=4, out="run", on_progress=copy)
    assert list(trialtree.rows("copy")) == list(trialtree.rows("run"))[:3]
    assert events("copy", 3) == events("run", 3)
    assert not list(Path("run").glob("*.sqlite-*"))


@pytest.mark.parametrize(
    ("kill", "shared_memory"),
    [(KILLED_WITH_A_LOG, True), (KILLED_WITH_A_LOG, False), (KILLED_IN_A_COMMIT, True)],
    ids=["log", "log on a network disk", "journal"],
)
def test_a_killed_run_opens_whole(kill, shared_memory, monkeypatch):
    trialtree.run(LEVER, trials=3, out="run")
    rows, steps = list(trialtree.rows("run")), events("run", 3)
    subprocess.run([sys.executable, "-c", kill], check=True)
    [left] = Path("run").glob("trials.sqlite-[wj]*")
    assert left.stat().st_size
    if not shared_memory:  # This file system layer of SQLite's has none.
        here, connect = Path("run").resolve().as_uri(), sqlite3.connect
        monkeypatch.setattr(
            database.sqlite3,
            "connect",
            lambda at, **how: connect(at + "&vfs=unix-dotfile" * at.startswith(here), **how),
        )
    assert (list(trialtree.rows("run")), events("run", 3)) == (rows, steps)
    assert trialtree.resume("run", trials=4).trials == 4
    assert (list(trialtree.rows("run"))[:3], events("run", 3)) == (rows, steps)
    assert not list(Path("run").glob("*.sqlite-[wj]*"))


def test_a_slow_reader_does_not_hold_up_the_run(monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    monkeypatch.setattr(store, "ROWS_PER_READ", 2)
    trialtree.run(LEVER, trials=3, out="run")
    with RunFolder.read(Path("run")) as folder:
        next(reading := folder.store.records())
        trialtree.resume("run", trials=5)
        assert [record.trial.number for record in reading] == [2, 3, 4, 5]
