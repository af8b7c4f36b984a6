"""A run's ending.json: why it last ended, or what it waits for. A killed run has none."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trialtree.core.errors import InputError
from trialtree.core.files import read_bytes, storing, write_atomically

ENDING = "ending.json"


class Ending(BaseModel, frozen=True):
    """Why a run makes no trials at present."""

    state: Literal["finished", "stopped", "failed", "waiting"]
    reason: str = ""
    rule: str | None = None
    """The key of `stop_when` that finished it, if one did."""


def save_ending(run: Path, ending: Ending | None) -> None:
    """Replace a run's ending. With None, remove it, since the run goes on."""
    if ending is None:
        with storing(run / ENDING):
            (run / ENDING).unlink(missing_ok=True)
    else:
        write_atomically(run / ENDING, ending.model_dump_json(indent=2).encode())


def read_ending(run: Path) -> Ending | None:
    """Return a run's ending, or None if it has none that can be read. No result depends on it."""
    with suppress(InputError, ValidationError):
        return Ending.model_validate_json(read_bytes(run / ENDING))
    return None
