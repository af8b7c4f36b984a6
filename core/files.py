"""The small files that people write, and that runs keep."""

import os
from pathlib import Path

from trialtree.core.errors import InputError, unknown

MAX_BYTES = 2**20


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB")
    return data


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def find_file(name: str, beside: Path, otherwise: Path) -> Path:
    """A file that another one names: in that one's folder, or else in the folder `otherwise`."""
    folders = (beside.parent, otherwise)
    if found := next((folder / name for folder in folders if (folder / name).is_file()), None):
        return found
    others = {file.name for folder in folders for file in folder.glob(f"*{beside.suffix}")}
    raise InputError(unknown("file", name, others - {beside.name}))


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
