"""Telling the user that a run has ended, or needs a person."""

import json
import logging
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from threading import Thread

from trialtree.core.errors import InputError, StorageError
from trialtree.launcher.storage.ending import Ending, save_ending
from trialtree.launcher.storage.run_folder import RunFolder

COMMAND_SECONDS = 60.0
MAX_MESSAGE_LENGTH = 2000
STANDARD_ERROR = 2
log = logging.getLogger("trialtree")


@dataclass(frozen=True)
class Notice:
    """What `notify` is told."""

    state: str
    """waiting (for a person), or else how it ended: finished, stopped or failed."""
    message: str
    """What the person is asked, or why it ended."""
    run: Path
    """The absolute path of the run's folder."""
    trials: int
    """How many it has."""


OnNotice = Callable[[Notice], object]
Notify = str | Sequence[str] | OnNotice | None


@contextmanager
def notifying(notify: Notify) -> Iterator[OnNotice]:
    """Yield a function that passes notices on, without ever holding up or failing the run.

    That of an ending is held back to the end of the block, by when the run is free to be opened.

    Args:
        notify: A function, or a command: its words, or one string that is split into them.

    Raises:
        InputError: The command's program does not exist.
    """
    deliver = notify if notify is None or callable(notify) else partial(_call, _words(notify))
    endings: list[Notice] = []
    threads: list[Thread] = []

    def attempt(notice: Notice) -> None:
        try:
            if deliver:
                deliver(notice)
        except Exception as error:
            log.warning("notify failed: %s", error)

    def send(notice: Notice) -> None:
        if notice.state == "waiting":
            threads.append(Thread(target=attempt, args=[notice], name="notify", daemon=True))
            threads[-1].start()
        else:
            endings.append(notice)

    try:
        yield send
    finally:
        for thread in threads:
            thread.join(COMMAND_SECONDS)
        for notice in endings:
            attempt(notice)


class Standing:
    """Keeps a run's ending.json true during a `with` block, and gives notice of each change.

    Attributes:
        ending: What is stored if the block raises nothing.
    """

    def __init__(self, folder: RunFolder, on_notice: OnNotice) -> None:
        self._folder, self._on_notice = folder, on_notice
        self.ending = Ending(state="finished", reason="it has all its trials")

    def __enter__(self) -> "Standing":
        save_ending(self._folder.path, None)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None:
            why = "\n".join([str(error) or type(error).__name__, *getattr(error, "__notes__", [])])
            self.ending = Ending(
                state="failed" if isinstance(error, Exception) else "stopped", reason=why
            )
        self._announce(self.ending)

    def wait_for(self, request: str | None) -> None:
        """Say what a person is needed for, or with None that they have answered."""
        if request is None:
            save_ending(self._folder.path, None)
        else:
            self._announce(Ending(state="waiting", reason=request))

    def _announce(self, ending: Ending) -> None:
        folder = self._folder
        message = ending.reason[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
        with suppress(StorageError):  # A full disk must not hide why the run ended.
            save_ending(folder.path, ending.model_copy(update={"reason": message}))
        self._on_notice(Notice(ending.state, message, folder.path.resolve(), folder.store.count()))


def _words(command: str | Sequence[str]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise InputError(f"notify: {error}") from None
    name = words[0] if words else ""
    if not (program := shutil.which(Path(name).expanduser() if name.startswith("~/") else name)):
        raise InputError(f"notify: {name!r} is no program that can be run")
    return [str(Path(program).absolute()), *words[1:]]


def _call(words: list[str], notice: Notice) -> None:
    """Run the user's command. The notice is in no argument, so it can never be taken for code."""
    fields = asdict(notice)
    variables = {f"TRIALTREE_{k.upper()}": str(v).replace("\0", "") for k, v in fields.items()}
    subprocess.run(
        words,
        input=json.dumps(fields, default=str).encode() + b"\n",
        env=os.environ | variables,
        stdout=STANDARD_ERROR,  # Standard output may be the run's JSON.
        timeout=COMMAND_SECONDS,
        check=True,
        start_new_session=True,  # It outlives the terminal whose closing it reports.
    )
