"""Reading the small files that people write, and writing files safely."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from trialtree.core.errors import InputError, StorageError, unknown

MAX_BYTES = 2**20
MAX_FILES = 100_000


def read_bytes(path: Path) -> bytes:
    """A file's content. Raises InputError if it is unreadable or larger than MAX_BYTES."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB")
    return data


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without its byte-order mark. Raises InputError if it has none."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def anchored(name: str, folder: Path) -> str:
    """Return the absolute path of a name that is relative to `folder`, or starts with ~."""
    return os.path.normpath(folder.resolve() / Path(name).expanduser())


def find_file(name: str, beside: Path, otherwise: Path) -> Path:
    """Resolve a name that the file `beside` gives: in its folder, or else in `otherwise`."""
    folders = (beside.parent, otherwise)
    if found := next((folder / name for folder in folders if (folder / name).is_file()), None):
        return found
    others = {file.name for folder in folders for file in folder.glob(f"*{beside.suffix}")}
    raise InputError(unknown("file", name, others - {beside.name}))


@contextmanager
def storing(path: Path) -> Iterator[None]:
    """Turn a failed write to `path` within the block into a StorageError."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StorageError(f"{path}: cannot be written: {reason}. Is the disk full?") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file, so that a crash leaves either its old content or the new."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with storing(path):
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_output(path: Path, text: str) -> Path:
    """Write a UTF-8 file that a user asked for, and return its absolute path.

    Raises:
        InputError: It cannot be written there.
    """
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    return path.resolve()


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder, sorted, without hidden files and macOS's archive metadata."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder}: holds more than the limit of {MAX_FILES:,} files")
    return sorted(files)


def require_free(out: Path) -> None:
    """Raise InputError unless `out` can be created and is new. Call it before long work."""
    try:
        out.touch(exist_ok=False)
        out.unlink()
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None


def claim_folder(path: Path, advice: str) -> Path:
    """Make a folder or take an empty one. Otherwise raise InputError, ending with `advice`."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            raise InputError(f"{path}: not empty. {advice}")
    except OSError as error:
        raise InputError(f"{path}: cannot be made: {error.strerror}") from None
    return path


def free_path(folder: Path, stem: str, suffix: str) -> Path:
    """The first unused name such as `stem-0001.png` in a folder, which is made if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None
    return next(path for n in count(1) if not (path := folder / f"{stem}-{n:04}{suffix}").exists())
