"""Parsing settings from the command line."""

import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from trialtree.core.errors import InputError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse each KEY=VALUE of `--set`. A value is TOML, or else a bare word."""
    return {key: _value(text) for key, text in _pairs(assignments, "--set", "KEY=VALUE")}


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """Parse each KEY=V1,V2 of `--grid` into a list of values. A repeated key adds to its list."""
    grid: dict[str, list[Any]] = {}
    for key, text in _pairs(assignments, "--grid", "KEY=V1,V2"):
        whole = _value(f"[{text}]")
        grid.setdefault(key, []).extend(
            whole if isinstance(whole, list) else [_value(v.strip()) for v in text.split(",")]
        )
    return grid


def _pairs(assignments: Iterable[str], option: str, form: str) -> Iterator[tuple[str, str]]:
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"{option} {assignment}: should be {form}")
        yield key, text


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text
