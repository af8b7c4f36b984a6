"""A run's SQLite file: its trials, two clips and a few traces."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np

from trialtree.core.files import storing
from trialtree.core.trial import Trace, Trial, TrialStatus, Verdict
from trialtree.launcher.database import Database, Mode

SCHEMA = """
CREATE TABLE trials (
    trial INTEGER PRIMARY KEY, status TEXT NOT NULL, reward REAL, success INTEGER,
    parameters TEXT NOT NULL, measurements TEXT NOT NULL, message TEXT NOT NULL,
    true_success INTEGER, true_measurements TEXT
);
CREATE TABLE clips (kind TEXT, trial INTEGER, time REAL, jpeg BLOB);
CREATE TABLE traces (trial INTEGER PRIMARY KEY, npz BLOB);
"""
WON = "coalesce(true_success, success, 0)"
ClipKind = Literal["first", "best"]


@dataclass(frozen=True)
class Record:
    trial: Trial
    verdict: Verdict | None

    @property
    def success(self) -> bool:
        """The referee's word where there is one. A void or forced trial counts as a failure."""
        if self.trial.status in (TrialStatus.VOID, TrialStatus.INTERFERED):
            return False
        truth = self.verdict and self.verdict.success
        return bool(self.trial.success if truth is None else truth)


@dataclass(frozen=True)
class Clip:
    trial: int
    frames: list[tuple[float, bytes]]
    """Seconds from the clip's start, and a JPEG."""


class Store(Database):
    def __init__(self, path: Path, mode: Mode) -> None:
        with nullcontext() if mode == "ro" else storing(path):
            super().__init__(path, mode, durable=True)
            if mode == "rwc":
                self._db.executescript(SCHEMA)
            self.count()  # The first read makes SQLite's own files.

    def add(self, records: Sequence[Record], clips: dict[ClipKind, Clip]) -> None:
        """All or nothing. A recomputed trial replaces itself, but an interrupted one never does."""
        with storing(self._path), self._db:
            for record in records:
                clash = "IGNORE" if record.trial.status is TrialStatus.INTERRUPTED else "REPLACE"
                insert = f"INSERT OR {clash} INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                self._db.execute(insert, _row(record))
            for kind, clip in clips.items():
                self._db.execute("DELETE FROM clips WHERE kind = ?", [kind])
                rows = [(kind, clip.trial, *frame) for frame in clip.frames]
                self._db.executemany("INSERT INTO clips VALUES (?, ?, ?, ?)", rows)

    def add_trace(self, trial: int, trace: Trace) -> None:
        np.savez_compressed(data := BytesIO(), allow_pickle=False, **trace)
        with storing(self._path), self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO traces VALUES (?, ?)", [trial, data.getvalue()]
            )

    def traces(self) -> dict[int, Trace]:
        rows = self._db.execute("SELECT * FROM traces ORDER BY trial")
        return {trial: dict(np.load(BytesIO(data), allow_pickle=False)) for trial, data in rows}

    def count(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(trial), 0) FROM trials").fetchone()[0])

    def records(self, after: int = 0) -> Iterator[Record]:
        query = "SELECT * FROM trials WHERE trial > ? ORDER BY trial"
        return (_record(*row) for row in self._db.execute(query, [after]))

    def record(self, trial: int) -> Record:
        return _record(
            *self._db.execute("SELECT * FROM trials WHERE trial = ?", [trial]).fetchone()
        )

    def outcomes(self, after: int) -> list[tuple[str, float | None]]:
        """Each later trial's reward, under "s" for a success, "f" for a failure, or "l" if lost."""
        mark = f"CASE WHEN status != 'completed' THEN 'l' WHEN {WON} THEN 's' ELSE 'f' END"
        query = f"SELECT {mark}, reward FROM trials WHERE trial > ? ORDER BY trial"
        return self._db.execute(query, [after]).fetchall()

    def failure_after(self, trial: int) -> int:
        """The next trial that was not a completed success, or 0."""
        query = f"SELECT trial FROM trials WHERE trial > ? AND (status != 'completed' OR NOT {WON})"
        row = self._db.execute(f"{query} ORDER BY trial LIMIT 1", [trial]).fetchone()
        return int(row[0]) if row else 0

    def clip(self, kind: ClipKind) -> Clip | None:
        query = "SELECT trial, time, jpeg FROM clips WHERE kind = ? ORDER BY time"
        rows = self._db.execute(query, [kind]).fetchall()
        return Clip(rows[0][0], [row[1:] for row in rows]) if rows else None


def _row(record: Record) -> tuple[object, ...]:
    trial, verdict = record.trial, record.verdict
    return (
        trial.number,
        str(trial.status),
        None if trial.reward is None else float(trial.reward),
        None if trial.success is None else bool(trial.success),
        json.dumps(trial.parameters, default=float),
        json.dumps(trial.measurements, default=float),
        trial.message,
        None if verdict is None or verdict.success is None else bool(verdict.success),
        verdict and json.dumps(verdict.measurements, default=float),
    )


def _record(
    number: int,
    status: str,
    reward: float | None,
    success: int | None,
    parameters: str,
    measurements: str,
    message: str,
    true_success: int | None,
    true_measurements: str | None,
) -> Record:
    trial = Trial(
        number,
        TrialStatus(status),
        reward,
        None if success is None else bool(success),
        json.loads(parameters),
        json.loads(measurements),
        message,
    )
    if true_measurements is None:
        return Record(trial, None)
    truth = None if true_success is None else bool(true_success)
    return Record(trial, Verdict(truth, json.loads(true_measurements)))
