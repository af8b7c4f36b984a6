"""Exporting a run as a table, with a row for each trial."""

import csv
import json
import math
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from trialtree.core.parameters import Value
from trialtree.core.trial import Decision, Trial
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Record

Row = dict[str, Any]
Names = tuple[str, ...]
Titles = tuple[Names, ...]
"""The column titles of a trial's parameters, its measurements, and the referee's."""
FIRST_COLUMNS = ("trial", "status", "reward", "success", "true_success")
ORIGINAL_COLUMNS = ("original_status", "original_reward", "original_success")
RESERVED_COLUMNS = (*FIRST_COLUMNS, *ORIGINAL_COLUMNS, "message")
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def rows(run: str | Path, *, times: bool = False) -> Iterator[Row]:
    """Yield a dict for each trial of a run folder, in order. The run may still be going.

    The keys are `trial`, `status`, `reward`, `success` and `true_success`, then the parameters, the
    measurements, the referee's measurements as `true_...`, and `message`. Every row has every key,
    with None where a trial has no value.

    A run that the operator corrected also has `original_status`, `original_reward` and
    `original_success`, which hold what a corrected trial's row first said.

    Each decision of a named learner or a learned step has keys of its own, before `message`:
    `grasp.status`, `grasp.reward`, `grasp.success`, `grasp.width`, `grasp.message`. Those of its
    second decision in the trial begin with `grasp.2.`.

    Args:
        run: The run's folder.
        times: Add `wall_start` (ISO 8601, in UTC) and `wall_seconds`, which no seed reproduces.

    Raises:
        InputError: The folder is not a run, or is damaged.
    """
    table: list[tuple[Row, Row]] = []
    layouts: dict[Titles, None] = {}
    decided: dict[str, Row] = {}
    with RunFolder.read(Path(run)) as folder:
        originals = folder.store.originals()
        for record in folder.store.records():
            trial, verdict = record.trial, record.verdict
            titles, row = _values(trial, verdict.measurements if verdict else {})
            layouts[titles] = None
            row["trial"], row["status"] = trial.number, str(trial.status)
            row["reward"], row["message"] = _finite(trial.reward), trial.message
            row["success"], row["true_success"] = trial.success, verdict and verdict.success
            for title, decision in trial.titled_decisions().items():
                row |= (cells := _decision_cells(title, decision))
                decided.setdefault(title, {}).update(cells)
            if first := originals.get(trial.number):
                row["original_status"], row["original_success"] = str(first.status), first.success
                row["original_reward"] = _finite(first.reward)
            table.append((row, _times(record) if times else {}))
    # In groups, so that the order does not depend on which trials were lost.
    columns = [*FIRST_COLUMNS, *(t for group in range(3) for each in layouts for t in each[group])]
    for title in sorted(decided, key=partial(_place, list(decided))):
        columns += sorted(decided[title], key=f"{title}.message".__eq__)
    blank = dict.fromkeys([*columns, "message", *(ORIGINAL_COLUMNS if originals else ())])
    for row, timing in table:
        yield blank | row | {column_title(name, blank): value for name, value in timing.items()}


def write_jsonl(table: Iterable[Row], out: TextIO) -> None:
    """Write each row as a line of JSON."""
    for row in table:
        out.write(json.dumps(row) + "\n")


def write_csv(table: Iterable[Row], out: TextIO) -> None:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    table = list(table)
    columns = list(dict.fromkeys(chain.from_iterable(table))) or FIRST_COLUMNS
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, map(row.get, columns)) for row in table)


def column_title(name: str, taken: Container[str]) -> str:
    """Return the title of a value's column: its name, with an underscore if that is taken."""
    return f"{name}_" if name in taken else name


def _values(trial: Trial, truth: Mapping[str, float]) -> tuple[Titles, Row]:
    """Return the titles of a trial's values and the referee's, and the values by those titles."""
    parameters, measurements = trial.parameters, trial.measurements
    titles = _titles(tuple(parameters), tuple(measurements), tuple(truth))
    values = (*parameters.values(), *measurements.values(), *truth.values())
    return titles, dict(zip(chain(*titles), map(_finite, values), strict=True))


@lru_cache
def _titles(parameters: Names, measurements: Names, truth: Names) -> Titles:
    taken = set(RESERVED_COLUMNS)
    groups = []
    for names in (parameters, measurements, [f"true_{name}" for name in truth]):
        groups.append(tuple(column_title(name, taken) for name in names))
        taken.update(groups[-1])
    return tuple(groups)


def _decision_cells(title: str, decision: Decision) -> Row:
    _, values = _values(decision, {})
    cells = {
        "status": str(decision.status),
        "reward": _finite(decision.reward),
        "success": decision.success,
        **values,
        "message": decision.message,
    }
    return {f"{title}.{name}": value for name, value in cells.items()}


def _place(titles: list[str], title: str) -> int:
    """Where a decision's columns go: a learner's later decisions follow its first."""
    name, _, count = title.rpartition(".")
    return titles.index(name if count.isdecimal() and name in titles else title)


def _times(record: Record) -> Row:
    if record.started is None or record.seconds is None:
        return {"wall_start": None, "wall_seconds": None}
    start = datetime.fromtimestamp(record.started, UTC).isoformat(timespec="milliseconds")
    return {"wall_start": start, "wall_seconds": round(record.seconds, 6)}


def _finite(value: Value | None) -> Value | None:
    return value if value is None or isinstance(value, str) or math.isfinite(value) else None


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.startswith(FORMULA_MARKS):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return value
