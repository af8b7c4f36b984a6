"""The errors that a user is meant to read."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class TrialtreeError(Exception):
    """Base of the errors whose message is complete, so that a user needs no traceback."""


class InputError(TrialtreeError):
    """A file, name or value that the user gave is wrong."""


class DeviceError(TrialtreeError):
    """A device failed. Once its `role` is known, its message begins with that."""

    role: str | None = None

    def __str__(self) -> str:
        return with_role(self.role, super().__str__())


class LinkError(DeviceError):
    """The link to a device was lost or garbled, and the device itself reported nothing wrong.

    An unattended run reconnects after this, and after no other fault. So a driver never raises it
    for a collision, an overload, or an emergency or protective stop.
    """


class StorageError(TrialtreeError):
    """A file could not be written, on a full disk say. What was stored before is whole."""


class TreeError(TrialtreeError):
    """The tree failed, or one of its nodes raised."""


class LimitError(TrialtreeError):
    """A motion would break one of the robot's limits, and was not started."""


class Mistakes:
    """Gathers the InputError of each `with` block, so that all can be reported at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, InputError):
            self.found.append(str(error))
        return isinstance(error, InputError)

    def raise_all(self) -> None:
        """Raise one InputError with a line for each distinct error gathered, if there is any."""
        if self.found:
            raise InputError("\n".join(dict.fromkeys(self.found)))


def with_role(role: str | None, problem: str) -> str:
    """Word a device's problem so that it names the device's role, if that is known."""
    if role is None or re.match(rf"the {re.escape(role)}\b", problem):
        return problem
    return f"the {role}: {problem}"


def unknown(kind: str, name: str, valid: Iterable[str], listed: bool = True) -> str:
    """The message for a name that does not exist, with the nearest valid one.

    Args:
        kind: What the name should have been, such as "learner".
        name: What the user wrote.
        valid: The names that exist.
        listed: Whether to list them all. Otherwise it points to the list of skills.
    """
    names = sorted(map(str, valid))  # The repr of an enum is not what a user writes.
    nearest = get_close_matches(name, names, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    rest = f"Valid: {', '.join(names) or 'none'}" if listed else "See `trialtree list skills`"
    return f"unknown {kind} {name!r}{hint} {rest}"


def import_extra(module: str, extra: str) -> Any:
    """Import an optional library, or raise InputError naming the `extra` that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{error}. To install it, run this in Trialtree\'s folder: pip install ".[{extra}]"'
        ) from None
