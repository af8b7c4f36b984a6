"""Exporting a run as a table, with a row for each trial."""

import csv
import json
import math
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from trialtree.core.parameters import Value
from trialtree.core.trial import Decision
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Record

Row = dict[str, Any]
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
    with RunFolder.read(Path(run)) as folder:
        records, originals = list(folder.store.records()), folder.store.originals()
    # In groups, so that the order does not depend on which trials were lost.
    groups: list[dict[str, None]] = [{}, {}, {}]
    decided: dict[str, dict[str, None]] = {}
    cells = list(map(_values, records))
    for record, own in zip(records, cells, strict=True):
        for group, values in zip(groups, own, strict=True):
            group |= dict.fromkeys(values)
        for title, decision in record.trial.titled_decisions().items():
            decided.setdefault(title, {}).update(dict.fromkeys(_decision_cells(title, decision)))
    blank = dict.fromkeys(FIRST_COLUMNS) | groups[0] | groups[1] | groups[2]
    for title in sorted(decided, key=partial(_place, list(decided))):
        blank |= dict.fromkeys(sorted(decided[title], key=f"{title}.message".__eq__))
    blank |= dict.fromkeys(["message", *(ORIGINAL_COLUMNS if originals else ())])
    for record, (parameters, measurements, truth) in zip(records, cells, strict=True):
        trial = record.trial
        row = (blank | parameters | measurements | truth) | {
            "trial": trial.number,
            "status": str(trial.status),
            "reward": _finite(trial.reward),
            "success": trial.success,
            "true_success": record.verdict and record.verdict.success,
            "message": trial.message,
        }
        for title, decision in trial.titled_decisions().items():
            row |= _decision_cells(title, decision)
        if times:
            row |= {column_title(name, blank): value for name, value in _times(record).items()}
        if first := originals.get(trial.number):
            row["original_status"], row["original_success"] = str(first.status), first.success
            row["original_reward"] = _finite(first.reward)
        yield row


def write_jsonl(table: Iterable[Row], out: TextIO) -> None:
    """Write each row as a line of JSON."""
    for row in table:
        out.write(json.dumps(row) + "\n")


def write_csv(table: Iterable[Row], out: TextIO) -> None:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    table = list(table)
    columns = list(dict.fromkeys(name for row in table for name in row)) or FIRST_COLUMNS
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows((_cell(row.get(name)) for name in columns) for row in table)


def column_title(name: str, taken: Container[str]) -> str:
    """Return the title of a value's column: its name, with an underscore if that is taken."""
    return f"{name}_" if name in taken else name


def _values(record: Record) -> list[dict[str, Value | None]]:
    """Return the parameters, the measurements and the referee's, each by column title."""
    truth = record.verdict.measurements if record.verdict else {}
    true_values = {f"true_{name}": value for name, value in truth.items()}
    taken = set(RESERVED_COLUMNS)
    groups = []
    for values in (record.trial.parameters, record.trial.measurements, true_values):
        groups.append({column_title(name, taken): _finite(v) for name, v in values.items()})
        taken |= groups[-1].keys()
    return groups


def _decision_cells(title: str, decision: Decision) -> Row:
    parameters, measurements, _ = _values(Record(decision, None))
    cells = {
        "status": str(decision.status),
        "reward": _finite(decision.reward),
        "success": decision.success,
        **parameters,
        **measurements,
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
