"""How each run in a folder stands. No task's code is run, and no run is changed."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from trialtree.core.errors import InputError
from trialtree.launcher.storage.ending import Ending, read_ending
from trialtree.launcher.storage.run_folder import COPIES, LOCK, SPEC, TRIALS, RunFolder

MAX_DEPTH = 5
"""Enough for the follow-up runs of a sweep."""


@dataclass(frozen=True)
class RunStatus:
    """How one run stands. Of a damaged run, only what could be read is given."""

    run: Path
    """Its folder."""
    state: str
    """running, waiting (for a person), finished, stopped, failed or damaged."""
    reason: str
    """Why it ended, what it waits for, or what is damaged."""
    updated: str
    """When it last changed, in ISO 8601."""
    task: str | None = None
    learner: str | None = None
    learning: bool | None = None
    """False for an evaluation."""
    simulated: bool | None = None
    trials: int | None = None
    """How many it has."""
    planned_trials: int | None = None
    successes: int | None = None
    """None if no trial was judged."""


def list_runs(folder: str | Path = "runs") -> list[RunStatus]:
    """Return how each run in a folder and its subfolders stands, in the order of their paths.

    Raises:
        InputError: There is no such folder.
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    return [_status(run) for run in _runs_under(Path(folder))]


def state_of(run: Path) -> tuple[str, str]:
    """Return a run's state and the reason for it, as in `RunStatus`, without counting successes."""
    with RunFolder.read(run) as folder:
        has_all_trials = folder.store.count() >= folder.spec.trials
    return _state(read_ending(run), _is_locked(run), has_all_trials)


def table_lines(runs: Sequence[RunStatus]) -> list[str]:
    """The runs as the terminal shows them."""
    rows = [["Run", "State", "Task", "Learner", "Rig", "Trials", "Successes", "Updated", "Why"]]
    for run in runs:
        facts = [""] * 5
        if run.task is not None:
            facts = [
                run.task,
                f"{run.learner}{'' if run.learning else ' (eval)'}",
                "simulated" if run.simulated else "real",
                f"{run.trials}/{run.planned_trials}",
                "unknown" if run.successes is None else str(run.successes),
            ]
        cells = [str(run.run), run.state, *facts, run.updated[:16].replace("T", " "), run.reason]
        # A run may be anyone's, and its text must not steer the terminal.
        rows.append(["".join(c if c.isprintable() else " " for c in cell) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _runs_under(top: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        if SPEC in files or TRIALS in files:
            yield Path(parent)
            folders[:] = [name for name in folders if name != COPIES]  # Its steps are no runs.
        deep = len(Path(parent).relative_to(top).parts) >= MAX_DEPTH
        folders[:] = [] if deep else sorted(name for name in folders if not name.startswith("."))
        for name in folders:  # Such as `latest`. It is not searched, since links can form a loop.
            if (link := Path(parent, name)).is_symlink() and (link / SPEC).is_file():
                yield link


def _status(run: Path) -> RunStatus:
    running = _is_locked(run)
    times = [file.stat().st_mtime for file in (run / SPEC, run / TRIALS) if file.exists()]
    updated = datetime.fromtimestamp(max(times, default=0)).astimezone().isoformat("T", "seconds")
    try:
        with RunFolder.read(run) as folder:
            spec, trials, successes = folder.spec, folder.store.count(), folder.store.successes()
            folder.checkpoint_is_stale()  # It reads the header alone, which is quick.
    except InputError as error:
        if running:  # It is being made.
            return RunStatus(run, "running", "", updated)
        return RunStatus(run, "damaged", str(error).removeprefix(f"{run}{os.sep}"), updated)
    state, reason = _state(read_ending(run), running, trials >= spec.trials)
    made = spec.task, spec.learner, spec.learning, spec.simulated
    return RunStatus(run, state, reason, updated, *made, trials, spec.trials, successes)


def _state(ending: Ending | None, running: bool, has_all_trials: bool) -> tuple[str, str]:
    waiting = ending is not None and ending.state == "waiting"
    if running:
        return (ending.state, ending.reason) if ending and waiting else ("running", "")
    if ending and not waiting:
        return ending.state, ending.reason if ending.rule or ending.state != "finished" else ""
    if has_all_trials and not waiting:
        return "finished", ""
    return "stopped", "it left no word of why, as when it is killed"


def _is_locked(run: Path) -> bool:
    """Without `locked`, which would write to a folder that may be read-only or another's."""
    try:
        with (run / LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
