"""The errors that a user is meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class TrialtreeError(Exception):
    """A failure whose message says all there is to say, so it needs no traceback."""


class InputError(TrialtreeError):
    """A file, name or value that the user gave is wrong."""


class DeviceError(TrialtreeError):
    """A device failed."""


class TreeError(TrialtreeError):
    """The tree failed, or one of its nodes raised."""


class LimitError(TrialtreeError):
    """A motion would break one of the robot's limits, and was not started."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no `kind`, with the nearest valid name and all the others."""
    names = sorted(valid)
    nearest = get_close_matches(name, names, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    return f"unknown {kind} {name!r}{hint} Valid: {', '.join(names) or 'none'}"
