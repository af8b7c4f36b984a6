"""Reading the small files that people write."""

from pathlib import Path

from trialtree.core.errors import InputError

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
