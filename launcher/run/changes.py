"""Finding what differs when a run or its learner is used again, and refusing what may not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.layers import leaves
from trialtree.launcher.config.rig_files import Key, within
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_spec import Change, Kind, RunSpec, Spaces, show
from trialtree.learners.learner import Learner, Proposer
from trialtree.learners.team import members_of
from trialtree.trees.task import TaskSettings

FIXED = {
    "rig.lanes": "its trials are numbered and seeded in passes of that many",
    "rig.world.name": "its rows would mix two worlds",
    "rig.world.id": "its rows would mix two environments",
}
"""The rig's settings that a run keeps to its end, and why."""
MAX_NAMES_SHOWN = 12


def setting_changes(old: RunSpec, new: RunSpec, keys: Sequence[Key], trial: int) -> list[Change]:
    """Return the differences among `keys`. Any other setting was only added by a later release."""
    before, after = (
        {".".join(key): value for key, value in leaves(spec.settings) if within(key, keys)}
        for spec in (old, new)
    )
    names = [name for name in before | after if before.get(name) != after.get(name)]
    return [
        Change(trial=trial, kind="setting", name=n, before=before.get(n), after=after.get(n))
        for n in names
    ]


def code_changes(old: RunSpec, new: RunSpec, trial: int) -> list[Change]:
    """Return the differences in code and in libraries, as changes from `trial` on."""
    return [
        *_differences("code", old.code, new.code, trial),
        *_differences("library", old.versions, new.versions, trial),
    ]


def file_changes(old: RunSpec, files: Mapping[str, str], trial: int) -> list[Change]:
    """Return the data files that have been edited since a run, given today's `file_digests`."""
    return list(_differences("file", old.files, files, trial))


def bounds_changes(old: RunSpec, new: RunSpec, trial: int) -> list[Change]:
    """Return the differences in the ranges of parameters, context and observations."""
    if old.spaces is None or new.spaces is None:
        return []
    pairs = zip(dict(old.spaces).values(), dict(new.spaces).values(), strict=True)
    return [change for a, b in pairs for change in _differences("bounds", a, b, trial)]


def merged(history: Sequence[Change], new: Sequence[Change]) -> list[Change]:
    """Return a run's changes with new ones added, dropping values that no trial was made with."""
    changes: dict[tuple[int, Kind, str], Change] = {}
    for change in (*history, *new):
        key = change.trial, change.kind, change.name
        first = changes.get(key, change)
        changes[key] = change.model_copy(update={"before": first.before})
    return [c for c in changes.values() if c.before != c.after or c.kind == "result"]


def require_same_spaces(folder: RunFolder, learner: Learner) -> None:
    """Raise InputError unless the numbers in a run's learner mean the same to this one."""
    now, was = Spaces.of(learner), folder.spec.spaces
    pairs = []
    if was is not None:
        pairs = [(what, list(names), list(getattr(now, what))) for what, names in was]
    elif isinstance(learner, Proposer):  # An older run has the names only in its rows.
        rows = (list(record.trial.parameters) for record in folder.store.records())
        if names := next(filter(None, rows), None):
            pairs = [("parameters", names, [*now.parameters, *now.context])]
    for what, old, new in pairs:
        if old != new:
            raise InputError(
                f"{folder.path}: the task's {what} changed since this run, from {_listed(old)} to "
                f"{_listed(new)}, so what it learned does not fit. Put them back as they were, "
                "or start a new run without it"
            )


def require_resumable(
    folder: RunFolder, new: RunSpec, learner: Learner, changes: Sequence[Change]
) -> None:
    """Raise InputError if the run's rows or its learner would be meaningless after the changes."""
    problems = []
    if folder.spec.simulated != new.simulated:
        problems.append("its rows would mix simulated and real trials")
    else:
        problems += filter(None, (_objection(change) for change in changes))
    if any(c.kind == "setting" and c.name.startswith("learner.") for c in changes):
        stored = folder.spec.settings["learner"]
        for name, member in members_of(learner).items():
            settings = member.Settings.model_validate(stored[name] if name else stored)
            former = type(member)(member.problem, settings, np.random.default_rng(0))
            if _shapes(former) != _shapes(member):
                raise InputError(
                    f"{folder.path}: what its learner has learned does not fit these settings. "
                    "Start a new run"
                )
    if problems:
        advice = f"To go on from what it has learned, start a new run with --from {folder.path}"
        lines = [f"{folder.path}: cannot be resumed so: {problem}" for problem in problems]
        raise InputError("\n".join([*lines, advice]))


def _objection(change: Change) -> str | None:
    if change.kind != "setting":
        return None
    why = FIXED.get(change.name)
    if change.name.partition(".")[0] not in ("rig", "learner", *TaskSettings.model_fields):
        why = "a task's own settings decide what its rows mean"
    if why is None:
        return None
    return f"{change.name} must stay {show(change.before)}, not be {show(change.after)}: {why}"


def _differences(
    kind: Kind, old: Mapping[str, Any], new: Mapping[str, Any], trial: int
) -> Iterator[Change]:
    for name, before in old.items():
        if (after := new.get(name, before)) != before:
            yield Change(trial=trial, kind=kind, name=name, before=before, after=after)


def _shapes(learner: Learner) -> dict[str, tuple[int, ...]]:
    return {name: np.shape(array) for name, array in learner.state().items()}


def _listed(names: Sequence[str]) -> str:
    if len(names) > MAX_NAMES_SHOWN:
        return f"({names[0]} and {len(names) - 1} more)"
    return f"({', '.join(names)})" if names else "none"
