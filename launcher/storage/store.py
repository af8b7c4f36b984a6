"""A run's SQLite file: its trials, two clips and a few traces."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic_core import from_json

from trialtree.core.files import storing
from trialtree.core.trial import Decision, Trace, Trial, TrialStatus, Verdict
from trialtree.launcher.storage.database import Database, Mode
from trialtree.launcher.storage.outcome import Outcome, outcome_of

SCHEMA = """
CREATE TABLE trials (
    trial INTEGER PRIMARY KEY, status TEXT NOT NULL, reward REAL, success INTEGER,
    parameters TEXT NOT NULL, measurements TEXT NOT NULL, message TEXT NOT NULL,
    true_success INTEGER, true_measurements TEXT, decisions TEXT, started REAL, seconds REAL
);
CREATE TABLE clips (kind TEXT, trial INTEGER, time REAL, jpeg BLOB);
CREATE TABLE traces (trial INTEGER PRIMARY KEY, npz BLOB);
"""
ORIGINALS = """CREATE TABLE IF NOT EXISTS originals (
    trial INTEGER, status TEXT, reward REAL, success INTEGER,
    parameters TEXT, measurements TEXT, message TEXT,
    true_success INTEGER, true_measurements TEXT, corrected_at TEXT,
    decisions TEXT, started REAL, seconds REAL
)"""
FORMAT_1_COLUMNS = (
    "trial, status, reward, success, parameters, measurements, message, "
    "true_success, true_measurements"
)
FORMAT_2_COLUMNS = {"decisions": "TEXT", "started": "REAL", "seconds": "REAL"}
"""Those that format 2 added, with their types."""
COLUMNS = ", ".join([FORMAT_1_COLUMNS, *FORMAT_2_COLUMNS])
OUTCOME = "outcome_of(status, success, true_success)"
"""SQL for a trial's `Outcome`."""
ROWS_PER_READ = 1000
"""A reader holds up the run's next commit, so it takes a few rows and lets go."""
ClipKind = Literal["first", "best"]
T = TypeVar("T")


@dataclass(frozen=True)
class Record:
    """A stored trial, with the referee's verdict if there was a referee."""

    trial: Trial
    verdict: Verdict | None
    started: float | None = field(default=None, compare=False)
    """When its pass began, in seconds since 1970 (UTC). None if it was stored in format 1."""
    seconds: float | None = field(default=None, compare=False)
    """The wall-clock time from then until it was stored."""

    @property
    def outcome(self) -> Outcome:
        """What it counts as."""
        return outcome_of(self.trial.status, self.trial.success, self._true_success)

    @property
    def judged(self) -> bool:
        """Whether anything said if it succeeded."""
        return self.trial.success is not None or self._true_success is not None

    @property
    def success(self) -> bool:
        """Whether it counts as a success, which a lost trial never does."""
        return self.outcome is Outcome.SUCCESS

    @property
    def _true_success(self) -> bool | None:
        return self.verdict.success if self.verdict else None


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
            self._db.create_function("outcome_of", 3, outcome_of, deterministic=True)
            if mode == "rwc":
                self._db.executescript(SCHEMA)

    def upgrade(self) -> None:
        """Add format 2's columns to the tables that lack them, all or nothing."""
        with storing(self._path), self._db:
            self._db.execute("BEGIN")  # Python begins no transaction for ALTER by itself.
            for table in ("trials", "originals"):
                if (columns := self._columns(table)) and "decisions" not in columns:
                    for name, kind in FORMAT_2_COLUMNS.items():
                        self._db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")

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
                insert = "INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                row = (*_row(record), record.started, record.seconds)
                added += self._db.execute(insert, row).rowcount
            for kind, clip in clips.items() if added else ():
                self._db.execute("DELETE FROM clips WHERE kind = ?", [kind])
                rows = [(kind, clip.trial, *frame) for frame in clip.frames]
                self._db.executemany("INSERT INTO clips VALUES (?, ?, ?, ?)", rows)

    def holds(self, record: Record) -> bool:
        """Whether the stored row of this trial says exactly the same, apart from its times."""
        columns = f"{FORMAT_1_COLUMNS}, decisions"
        query = f"SELECT 1 FROM trials WHERE ({columns}) IS (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return bool(self._db.execute(query, _row(record)).fetchall())

    def correct(self, trials: Sequence[Trial]) -> None:
        """Take an operator's status, reward, success, message and decisions. Keep the old rows."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        with storing(self._path), self._db:
            self._db.execute(ORIGINALS)
            for trial in trials:
                number, status, reward, success, _, _, message, *_, decisions = _row(
                    Record(trial, None)
                )
                self._db.execute(
                    f"INSERT INTO originals ({COLUMNS}, corrected_at) "
                    f"SELECT {COLUMNS}, ? FROM trials WHERE trial = ?",
                    [now, number],
                )
                self._db.execute(
                    "UPDATE trials SET status = ?, reward = ?, success = ?, message = ?, "
                    "decisions = ? WHERE trial = ?",
                    [status, reward, success, message, decisions, number],
                )

    def superseded(self) -> list[Trial]:
        """Each trial as it was before each correction, the oldest correction first."""
        if not self._columns("originals"):
            return []
        rows = self._db.execute(f"{self._select('originals')} ORDER BY rowid").fetchall()
        return [_record(*row).trial for row in rows]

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
        query = f"{self._select('trials')} WHERE trial > ? ORDER BY trial LIMIT ?"
        while rows := self._db.execute(query, [after, ROWS_PER_READ]).fetchall():
            yield from (_record(*row) for row in rows)
            after = rows[-1][0]

    def record(self, trial: int) -> Record:
        """Return the trial of this number, which must exist."""
        query = f"{self._select('trials')} WHERE trial = ?"
        return _record(*self._db.execute(query, [trial]).fetchone())

    def outcomes(self, after: int) -> list[tuple[str, float | None]]:
        """Return each later trial's `Outcome`, as its letter, and its reward."""
        query = f"SELECT {OUTCOME}, reward FROM trials WHERE trial > ? ORDER BY trial"
        return self._db.execute(query, [after]).fetchall()

    def successes(self) -> int | None:
        """How many trials count as successes, or None if none was judged."""
        query = f"SELECT count(coalesce(true_success, success)), total({OUTCOME} = 's') FROM trials"
        judged, successes = self._db.execute(query).fetchone()
        return int(successes) if judged else None

    def nearest_failure(self, trial: int, later: bool) -> int:
        """The next trial after or before this one that failed or was lost, or 0."""
        side, order = (">", "ASC") if later else ("<", "DESC")
        query = f"SELECT trial FROM trials WHERE trial {side} ? AND {OUTCOME} IN ('f', 'l')"
        row = self._db.execute(f"{query} ORDER BY trial {order} LIMIT 1", [trial]).fetchone()
        return int(row[0]) if row else 0

    def settled(self) -> int:
        """How many trials come before the last interrupted ones, which a resume may remake."""
        query = "SELECT trial FROM trials WHERE status != 'interrupted' ORDER BY trial DESC LIMIT 1"
        return int((self._db.execute(query).fetchone() or [0])[0])

    def corrections(self) -> int:
        """How often the operator has corrected a trial."""
        query = "SELECT count(*) FROM originals"
        return int(self._db.execute(query).fetchone()[0]) if self._columns("originals") else 0

    def clip(self, kind: ClipKind) -> Clip | None:
        """Return the clip of the first or the best trial, or None if there is none."""
        query = "SELECT trial, time, jpeg FROM clips WHERE kind = ? ORDER BY time"
        rows = self._db.execute(query, [kind]).fetchall()
        return Clip(rows[0][0], [row[1:] for row in rows]) if rows else None

    def _columns(self, table: str) -> list[str]:
        return [row[1] for row in self._db.execute(f"PRAGMA table_info({table})").fetchall()]

    def _select(self, table: str) -> str:
        """SQL for a table's COLUMNS. In format 1, those that it lacks are NULL."""
        if "decisions" in self._columns(table):
            return f"SELECT {COLUMNS} FROM {table}"
        return f"SELECT {FORMAT_1_COLUMNS}{', NULL' * len(FORMAT_2_COLUMNS)} FROM {table}"


def _row(record: Record) -> tuple[object, ...]:
    """All of a record that a simulator reproduces, in the order of COLUMNS."""
    trial, verdict = record.trial, record.verdict
    decisions = [
        {
            "learner": decision.learner,
            "status": str(decision.status),
            "reward": _optional(float, decision.reward),
            "success": _optional(bool, decision.success),
            "parameters": decision.parameters,
            "measurements": decision.measurements,
            "message": decision.message,
        }
        for decision in trial.decisions
    ]
    return (
        trial.number,
        str(trial.status),
        _optional(float, trial.reward),
        _optional(bool, trial.success),
        json.dumps(trial.parameters, default=float),
        json.dumps(trial.measurements, default=float),
        trial.message,
        verdict and _optional(bool, verdict.success),
        verdict and json.dumps(verdict.measurements, default=float),
        json.dumps(decisions, default=float) if decisions else None,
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
    decisions: str | None,
    started: float | None,
    seconds: float | None,
) -> Record:
    trial = Trial(
        number,
        TrialStatus(status),
        reward,
        _optional(bool, success),
        from_json(parameters),
        from_json(measurements),
        message,
    )
    for fields in json.loads(decisions) if decisions else ():
        trial.decisions.append(
            Decision(number, **fields | {"status": TrialStatus(fields["status"])})
        )
    verdict = None
    if true_measurements is not None:
        verdict = Verdict(_optional(bool, true_success), from_json(true_measurements))
    return Record(trial, verdict, started, seconds)


def _optional(kind: Callable[[Any], T], value: object) -> T | None:
    return None if value is None else kind(value)
