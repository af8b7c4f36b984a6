"""A run on disk. Opening one executes nothing from it."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from trialtree.core.errors import InputError, StorageError, TreeError
from trialtree.core.files import claim_folder, write_atomically
from trialtree.launcher.storage.run_spec import FORMAT, RunSpec
from trialtree.launcher.storage.store import Store
from trialtree.learners.learner import Learner, State

M = TypeVar("M", bound=BaseModel)
MIN_FREE_BYTES = 32 * 2**20
SPEC = "run.json"
TRIALS = "trials.sqlite"
CHECKPOINT = "learner.safetensors"
LOCK = ".lock"
COPIES = "learned"
"""The subfolder with a copy of each learned step."""
START = "start.safetensors"


class RunFolder:
    """An open run: its `path`, its `spec` from run.json, its `store` of trials, and checkpoints.

    Get one from `create`, `read` or `write`, in a `with` block.
    """

    def __init__(self, path: Path, spec: RunSpec, store: Store) -> None:
        self.path = path
        self.spec = spec
        self.store = store

    @classmethod
    @contextmanager
    def create(
        cls,
        path: Path | None,
        spec: RunSpec,
        state: State,
        fill: Callable[[Path], None] = lambda _: None,
    ) -> Iterator["RunFolder"]:
        """Make and lock a new run, at `path` or under runs/, with the learner's first state.

        `fill` adds whatever else it must hold from the start.
        """
        path = _claim(path) if path else _claim_default(spec)
        with locked(path):
            if (path / TRIALS).exists():  # Another process claimed it in the same instant.
                raise InputError(f"{path}: already holds a run")
            with closing(Store(path / TRIALS, "rwc")) as store:
                folder = cls(path, spec.model_copy(update={"format": FORMAT}), store)
                folder.save_checkpoint(0, state)
                if spec.learning and spec.parent:
                    folder.keep_start()
                fill(path)
                folder.save_spec(spec)  # Last, because it is what makes the folder a run.
                yield folder

    @classmethod
    @contextmanager
    def read(cls, path: Path) -> Iterator["RunFolder"]:
        """Open a run, which may be running, without changing it."""
        spec = _read_spec(path)
        try:
            with closing(Store(path / TRIALS, "ro")) as store:
                yield cls(path, spec, store)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path / TRIALS}: cannot be read: {error}") from None

    @classmethod
    @contextmanager
    def write(cls, path: Path) -> Iterator["RunFolder"]:
        """Open and lock a run, to continue or correct it."""
        with cls.read(path) as folder:
            folder.store.count()  # A damaged file is refused before anything writes to it.
        with locked(path), closing(Store(path / TRIALS, "rw")) as store:
            yield cls(path, _read_spec(path), store)

    def clip(self, trial: int) -> Path:
        """Return the path at which a real trial's whole film is kept."""
        return self.path / "clips" / f"{trial:06}.mp4"

    def upgrade(self) -> None:
        """Bring a run of an earlier format up to this one, before anything is written to it.

        Each step is atomic, and the run is whole after either. run.json comes first, so that an
        earlier release refuses the run before its tables change.
        """
        if self.spec.format != FORMAT:
            stored = json.loads((self.path / SPEC).read_bytes()) | {"format": FORMAT}
            write_atomically(self.path / SPEC, json.dumps(stored, indent=2).encode())
            self.spec = self.spec.model_copy(update={"format": FORMAT})
        self.store.upgrade()

    def save_spec(self, spec: RunSpec) -> None:
        """Replace run.json atomically."""
        self.upgrade()
        spec = spec.model_copy(update={"format": FORMAT})
        if spec.rig_source.files:
            here = spec.rig_source.model_copy(update={"run": str(self.path.resolve())})
            spec = spec.model_copy(update={"rig_source": here})
        write_atomically(self.path / SPEC, spec.model_dump_json(indent=2).encode())
        self.spec = spec

    def save_checkpoint(self, trials: int, state: State) -> None:
        """Replace the checkpoint atomically with the learner's state after this many trials.

        Raises:
            TreeError: The state holds NaN or infinity. The old checkpoint stays.
        """
        arrays = {name: np.asarray(array, order="C") for name, array in state.items()}
        for name, array in arrays.items():
            # Minus infinity is how a best score begins.
            if array.dtype.kind == "f" and not (array < np.inf).all():
                problem = f"the learner has diverged: its {name} is not a number"
                raise TreeError(
                    f"{problem}. Its last good state is kept in {self.path / CHECKPOINT}"
                )
        metadata = {"trials": str(trials)}
        # Only if there are any, since two keys are written in either order and the bytes vary.
        if corrections := self.store.corrections():
            metadata["corrections"] = str(corrections)
        write_atomically(self.path / CHECKPOINT, safetensors.numpy.save(arrays, metadata=metadata))

    def keep_start(self) -> None:
        """Keep the checkpoint from before the first trial, to teach it all the trials again."""
        write_atomically(self.path / START, (self.path / CHECKPOINT).read_bytes())

    def load_checkpoint(self, name: str = CHECKPOINT) -> tuple[int, State]:
        """Return after how many trials a checkpoint was saved, and the state in it."""
        with self._checkpoint(name) as file:
            names = file.keys()
            return int(file.metadata()["trials"]), {n: file.get_tensor(n) for n in names}

    def restore(self, learner: Learner, name: str = CHECKPOINT) -> int:
        """Load a checkpoint into a learner, and return after how many trials it was saved."""
        done, state = self.load_checkpoint(name)
        try:
            learner.restore(state)
        except (KeyError, ValueError, IndexError) as error:
            raise self._unreadable(name, f"it does not fit this learner: {error!r}") from None
        return done

    def checkpoint_is_stale(self) -> bool:
        """Return whether the checkpoint was taught a trial that has been corrected since."""
        with self._checkpoint(CHECKPOINT) as file:
            metadata = file.metadata()
            later = self.store.superseded()[int(metadata.get("corrections", 0)) :]
            return any(trial.number <= int(metadata["trials"]) for trial in later)

    def require_room(self) -> None:
        """Raise StorageError if the disk is too full to be sure of storing another trial."""
        if (free := shutil.disk_usage(self.path).free) < MIN_FREE_BYTES:
            raise StorageError(
                f"{self.path}: the disk has only {free / 2**20:.0f} MB free. Make room"
            )

    @contextmanager
    def _checkpoint(self, name: str) -> Iterator[Any]:
        try:
            with safe_open(self.path / name, "np") as file:
                yield file
        except (SafetensorError, OSError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise self._unreadable(name, error) from None

    def _unreadable(self, name: str, why: object) -> InputError:
        advice = "Put back a copy of it. The trials are whole, and `export` and `view` still work"
        return InputError(f"{self.path / name}: cannot be read: {why}. {advice}")


def _read_spec(path: Path) -> RunSpec:
    file = path / SPEC
    if not file.is_file():
        raise InputError(f"{path}: not a run folder, since it has no {SPEC}")
    return read_versioned(RunSpec, file)


def read_versioned(model: type[M], file: Path) -> M:
    """Read a JSON file into a model. Raise InputError if it is damaged or of a newer format."""
    try:
        data = json.loads(file.read_bytes())
        if isinstance(data, dict) and data.get("format", FORMAT) not in range(1, FORMAT + 1):
            raise InputError(
                f"{file}: format {data.get('format')} needs a newer Trialtree; this has {FORMAT}"
            )
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{file}: damaged at {error.errors()[0]['loc']}") from None
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{file}: cannot be read: {error}") from None


def _claim(path: Path) -> Path:
    return claim_folder(path, "Choose another folder, or resume the run in it")


def _claim_default(spec: RunSpec) -> Path:
    stem = f"runs/{spec.task}{'' if spec.learning else '-eval'}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return _claim(next(path for path in paths if not path.exists()))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a folder's lock during the block. Raise InputError if another process has it."""
    from filelock import FileLock, Timeout  # It imports asyncio, and only a writer needs it.

    lock = FileLock(path / LOCK, timeout=0.2)  # The viewer takes it for an instant, to test it.
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{path}: another process is running it") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
