"""Reading trials from a CSV file, as a spreadsheet or `trialtree export` saves it."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import compress
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import read_text
from trialtree.core.parameters import Categorical, Parameter, Value
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.storage.export import RESERVED_COLUMNS, column_title
from trialtree.learners.problem import Problem

DELIMITERS = ",;\t"
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NO_VALUE = ("", "nan", "n/a", "#n/a", "na", "null", "-")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
Line = tuple[int, list[str]]
"""A line's number, and its cells."""


def has_columns(path: Path, problem: Problem, prefix: str) -> bool:
    """Whether a cell of the file is the title, after `prefix`, of a free parameter's column."""
    free = compress(problem.space.names, problem.space.free)
    titles = {_folded(prefix + column_title(name, RESERVED_COLUMNS)) for name in free}
    text = read_text(path)
    lines = (cells for delimiter in DELIMITERS for _, cells in _split(path, text, delimiter))
    return any(_folded(cell) in titles for cells in lines for cell in cells)


def read_trials(path: Path, problem: Problem, prefix: str = "") -> list[Trial]:
    """Return a trial for each row below the header.

    The header names every parameter that is not fixed, and every value of the context. Columns for
    measurements, `reward`, `success` and `status` are read where there are any, and others ignored.
    With a `prefix`, such as "grasp.", all those titles begin with it, and a row in which all those
    cells are empty is left out.

    Raises:
        InputError: With the line and the column of the first mistake.
    """
    kinds: dict[str, Parameter] = {}
    fixed: dict[str, Value] = {}
    for box in (problem.space, problem.context):
        kinds |= zip(box.names, box.parameters, strict=True)
        fixed |= box.fixed
    plain = {name: column_title(name, RESERVED_COLUMNS) for name in kinds}
    taken = {*RESERVED_COLUMNS, *plain.values()}
    titles = {name: prefix + title for name, title in plain.items()}
    measured = {name: prefix + column_title(name, taken) for name in problem.measurements}
    status, reward, success = (prefix + title for title in ("status", "reward", "success"))
    categorical = {titles[name] for name, kind in kinds.items() if isinstance(kind, Categorical)}
    numeric = [t for t in (*titles.values(), *measured.values(), reward) if t not in categorical]

    required = [title for name, title in titles.items() if name not in fixed]
    delimiter, rows = _read_rows(
        path, required, [*numeric, *categorical, success, status, "status"]
    )
    cells = [(line, t, row[t]) for line, row in rows for t in numeric if t in row]
    _require_one_decimal_mark(path, cells, delimiter)

    trials = []
    for number, (line, row) in enumerate(rows, 1):
        if prefix and (row.pop("status", "") == TrialStatus.VOID or not any(row.values())):
            continue
        trial, title = Trial(number), ""
        try:
            title = status
            trial.status = _status(row.get(title, ""))
            for name, title in titles.items():
                if row.get(title):
                    trial.parameters[name] = _value(row[title], kinds[name])
                elif name in fixed:
                    trial.parameters[name] = fixed[name]
                elif trial.status is TrialStatus.COMPLETED:
                    raise ValueError("it is empty")
            for name, title in measured.items():
                if title in row:
                    trial.measurements[name] = _number(row[title])
            title = reward
            if title in row:
                trial.reward = _number(row[title])
            title = success
            trial.success = _truth(row.get(title, ""))
        except ValueError as error:
            raise InputError(f"{path}:{line}: {title}: {error}") from None
        if len(trial.parameters) == len(kinds):  # Or it was lost before anything was proposed.
            trials.append(trial)
    return trials


def read_numbers(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Array]:
    """Return the columns with these titles, each of which must be full of numbers.

    Raises:
        InputError: With the line and the column of the first mistake.
    """
    delimiter, rows = _read_rows(path, required, [*required, *optional])
    cells = [(line, title, text) for line, row in rows for title, text in row.items()]
    _require_one_decimal_mark(path, cells, delimiter)
    columns: dict[str, list[float]] = {title: [] for title in required}
    for line, title, text in cells:
        try:
            if not math.isfinite(number := _number(text)):
                raise ValueError(f"{text!r} is not a number")
        except ValueError as error:
            raise InputError(f"{path}:{line}: {title}: {error}") from None
        columns.setdefault(title, []).append(number)
    return {title: np.array(numbers) for title, numbers in columns.items()}


def _read_rows(
    path: Path, required: Sequence[str], known: Sequence[str]
) -> tuple[str, list[tuple[int, dict[str, str]]]]:
    """The delimiter, and each line below the header with its cells by their known titles."""
    text = read_text(path)
    tables = {delimiter: _split(path, text, delimiter) for delimiter in DELIMITERS}
    wanted = set(map(_folded, required))
    # The header is the first line with most of the names, so there may be a title above it.
    places = [(delimiter, at) for delimiter, lines in tables.items() for at in range(len(lines))]
    if not places:
        raise InputError(f"{path}: it is empty")
    delimiter, at = max(places, key=lambda p: len(wanted & {*map(_folded, tables[p[0]][p[1]][1])}))
    (header_line, header), *lines = tables[delimiter][at:]
    columns = {}
    for title in known:
        alike = [n for n, cell in enumerate(header) if _folded(cell) == _folded(title)]
        found = [n for n in alike if header[n] == title] or [
            n for n in alike if header[n] not in known
        ]
        if len(found) > 1:
            raise InputError(f"{path}:{header_line}: there are two columns {title}")
        if found:
            columns[title] = found[0]
    if missing := [title for title in required if title not in columns]:
        raise InputError(
            f"{path}:{header_line}: the header needs a column for each value, and lacks "
            f"{', '.join(missing)}. It has: {', '.join(header):.200}"
        )
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise InputError(f"{path}:{line}: it has {len(cells)} cells, under {len(header)} names")
        if cells != header:
            rows.append((line, {t: cells[n] if n < len(cells) else "" for t, n in columns.items()}))
    return delimiter, rows


def _split(path: Path, text: str, delimiter: str) -> list[Line]:
    """The lines that are not blank."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        # An apostrophe in front marks text that a spreadsheet must not run as a formula.
        lines = [(reader.line_num, [c.strip().removeprefix("'") for c in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None
    return [(line, cells) for line, cells in lines if any(cells)]


def _require_one_decimal_mark(
    path: Path, cells: Iterable[tuple[int, str, str]], delimiter: str
) -> None:
    """Refuse a number such as 1,234 unless the file shows that its mark is the decimal one."""
    numbers = [(line, title, text) for line, title, text in cells if NUMBER.fullmatch(text)]
    plain = [text for _, _, text in numbers if not THOUSANDS.fullmatch(text)]
    decimal_marks = {mark for mark in ".," if any(mark in text for text in plain)}
    if not decimal_marks and delimiter != ";":
        decimal_marks = {"."}
    for line, title, text in numbers:
        if THOUSANDS.fullmatch(text) and decimal_marks != {text[-4]}:
            raise InputError(
                f"{path}:{line}: {title}: {text} may be a fraction or thousands. Save the file "
                "with commas between cells, decimal points, and no marks for thousands"
            )


def _folded(text: str) -> str:
    return text.casefold().replace(" ", "_")


def _value(text: str, parameter: Parameter) -> Value:
    if isinstance(parameter, Categorical):
        alike = [option for option in parameter.options if _folded(option) == _folded(text)]
        value: Value = alike[0] if len(alike) == 1 else text
    elif math.isnan(value := _number(text)):
        raise ValueError(f"{text!r} is not a number")
    parameter.coordinate(value)  # It raises for a value of another kind.
    return value


def _number(text: str) -> float:
    if text.casefold() in NO_VALUE:
        return math.nan
    if not NUMBER.fullmatch(signed := text.replace("\N{MINUS SIGN}", "-")):
        raise ValueError(f"{text!r:.60} is not a plain number")
    return float(signed.replace(",", "."))


def _truth(text: str) -> bool | None:
    if text.casefold() in NO_VALUE:
        return None
    if text.casefold() not in TRUTHS:
        raise ValueError(f"{text!r:.60} is none of {', '.join(TRUTHS)}")
    return TRUTHS[text.casefold()]


def _status(text: str) -> TrialStatus:
    if text and text.casefold() not in list(TrialStatus):
        raise ValueError(unknown("status", text, TrialStatus))
    return TrialStatus(text.casefold() or TrialStatus.COMPLETED)
