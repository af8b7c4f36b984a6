"""A run's SQLite file: its trials, two clips and a few traces."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np

from trialtree.core.files import storing
from trialtree.core.trial import Trace, Trial, TrialStatus, Verdict
from trialtree.launcher.storage.database import Database, Mode

SCHEMA = """
CREATE TABLE trials (
    trial INTEGER PRIMARY KEY, status TEXT NOT NULL, reward REAL, success INTEGER,
    parameters TEXT NOT NULL, measurements TEXT NOT NULL, message TEXT NOT NULL,
    true_success INTEGER, true_measurements TEXT
);
CREATE TABLE clips (kind TEXT, trial INTEGER, time REAL, jpeg BLOB);
CREATE TABLE traces (trial INTEGER PRIMARY KEY, npz BLOB);
"""
COLUMNS = (
    "trial, status, reward, success, parameters, measurements, message, "
    "true_success, true_measurements"
)
ORIGINALS = """CREATE TABLE IF NOT EXISTS originals (
    trial INTEGER, status TEXT, reward REAL, success INTEGER,
    parameters TEXT, measurements TEXT, message TEXT,
    true_success INTEGER, true_measurements TEXT, corrected_at TEXT
)"""
SUCCEEDED = "coalesce(true_success, success)"
"""SQL for whether a trial succeeded, by the referee or else the robot. NULL if neither said."""
ROWS_PER_READ = 1000
"""A reader holds up the run's next commit, so it takes a few rows and lets go."""
ClipKind = Literal["first", "best"]


@dataclass(frozen=True)
class Record:
    """A stored trial, with the referee's verdict if there was a referee."""

    trial: Trial
    verdict: Verdict | None

    @property
    def label(self) -> bool | None:
        """Whether it succeeded: the referee's word, or else the robot's, or else None."""
        truth = self.verdict.success if self.verdict else None
        return self.trial.success if truth is None else truth

    @property
    def judged(self) -> bool:
        """Whether anything said if it succeeded."""
        return self.label is not None

    @property
    def success(self) -> bool:
        """Whether it counts as a success, which a void or forced trial never does."""
        discounted = self.trial.status in (TrialStatus.VOID, TrialStatus.INTERFERED)
        return bool(self.label) and not discounted


@dataclass(frozen=True)
class Clip:
    """A short film of one trial, for the report."""

    trial: int
    frames: list[tuple[float, bytes]]
    """For each frame, the seconds from the clip's start, and a JPEG."""


class Store(Database):
    """A run's trials.sqlite. Each write is one transaction, which outlives a power cut."""

    def __init__(self, path: Path, mode: Mode) -> None:
        with nullcontext() if mode == "ro" else storing(path):
            super().__init__(path, mode, durable=True)
            if mode == "rwc":
                self._db.executescript(SCHEMA)

    def add(self, records: Sequence[Record], clips: dict[ClipKind, Clip]) -> None:
        """Store a pass, all or nothing.

        A stored row stays as it is. Only one that was interrupted gives way, to the same trial
        when a simulator recomputes it.
        """
        with storing(self._path), self._db:
            added = 0
            for record in records:
                if record.trial.status is not TrialStatus.INTERRUPTED:
                    unfinished = "DELETE FROM trials WHERE trial = ? AND status = 'interrupted'"
                    self._db.execute(unfinished, [record.trial.number])
                insert = "INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                added += self._db.execute(insert, _row(record)).rowcount
            for kind, clip in clips.items() if added else ():
                self._db.execute("DELETE FROM clips WHERE kind = ?", [kind])
                rows = [(kind, clip.trial, *frame) for frame in clip.frames]
                self._db.executemany("INSERT INTO clips VALUES (?, ?, ?, ?)", rows)

    def holds(self, record: Record) -> bool:
        """Whether the stored row of this trial says exactly the same."""
        query = f"SELECT 1 FROM trials WHERE ({COLUMNS}) IS (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return bool(self._db.execute(query, _row(record)).fetchall())

    def correct(self, trials: Sequence[Trial]) -> None:
        """Take an operator's status, reward, success and message. The old rows are kept."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        with storing(self._path), self._db:
            self._db.execute(ORIGINALS)
            for trial in trials:
                number, status, reward, success, _, _, message, *_ = _row(Record(trial, None))
                self._db.execute(
                    "INSERT INTO originals SELECT *, ? FROM trials WHERE trial = ?",
                    [now, number],
                )
                self._db.execute(
                    "UPDATE trials SET status = ?, reward = ?, success = ?, message = ? "
                    "WHERE trial = ?",
                    [status, reward, success, message, number],
                )

    def superseded(self) -> list[Trial]:
        """Each trial as it was before each correction, the oldest correction first."""
        if not self._db.execute("PRAGMA table_info(originals)").fetchall():
            return []
        rows = self._db.execute("SELECT * FROM originals ORDER BY rowid").fetchall()
        return [_record(*row[:-1]).trial for row in rows]

    def originals(self) -> dict[int, Trial]:
        """The corrected trials as they were first recorded, by number."""
        return {trial.number: trial for trial in reversed(self.superseded())}

    def add_trace(self, trial: int, trace: Trace) -> None:
        """Store the per-step arrays of the pass that begins with this trial."""
        np.savez_compressed(data := BytesIO(), allow_pickle=False, **trace)
        with storing(self._path), self._db:
            self._db.execute("INSERT OR IGNORE INTO traces VALUES (?, ?)", [trial, data.getvalue()])

    def traces(self) -> dict[int, Trace]:
        """Return the stored traces, by the number of their first trial."""
        rows = self._db.execute("SELECT * FROM traces ORDER BY trial").fetchall()
        return {trial: dict(np.load(BytesIO(data), allow_pickle=False)) for trial, data in rows}

    def count(self) -> int:
        """Return how many trials are stored."""
        return int(self._db.execute("SELECT coalesce(max(trial), 0) FROM trials").fetchone()[0])

    def records(self, after: int = 0) -> Iterator[Record]:
        """Yield the trials that follow the first `after`, in order."""
        query = "SELECT * FROM trials WHERE trial > ? ORDER BY trial LIMIT ?"
        while rows := self._db.execute(query, [after, ROWS_PER_READ]).fetchall():
            yield from (_record(*row) for row in rows)
            after = rows[-1][0]

    def record(self, trial: int) -> Record:
        """Return the trial of this number, which must exist."""
        return _record(
            *self._db.execute("SELECT * FROM trials WHERE trial = ?", [trial]).fetchone()
        )

    def outcomes(self, after: int) -> list[tuple[str, float | None]]:
        """Each later trial's mark and reward: "s"uccess, "f"ailure, "u"njudged or "l"ost."""
        judgement = f"WHEN {SUCCEEDED} THEN 's' WHEN NOT {SUCCEEDED} THEN 'f' ELSE 'u'"
        mark = f"CASE WHEN status != 'completed' THEN 'l' {judgement} END"
        query = f"SELECT {mark}, reward FROM trials WHERE trial > ? ORDER BY trial"
        return self._db.execute(query, [after]).fetchall()

    def failure_after(self, trial: int) -> int:
        """The next trial that failed or was lost, or 0."""
        failed = f"(status != 'completed' OR NOT {SUCCEEDED})"
        query = f"SELECT trial FROM trials WHERE trial > ? AND {failed}"
        row = self._db.execute(f"{query} ORDER BY trial LIMIT 1", [trial]).fetchone()
        return int(row[0]) if row else 0

    def clip(self, kind: ClipKind) -> Clip | None:
        """Return the clip of the first or the best trial, or None if there is none."""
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
