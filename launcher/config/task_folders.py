"""Finding a task's code: by name, in a user's folder, or handed over in Python."""

import hashlib
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from trialtree.core.config import Key
from trialtree.core.errors import InputError, unknown
from trialtree.core.layers import Layers
from trialtree.launcher.catalogue import LEARNERS, TASKS
from trialtree.launcher.storage.run_spec import RunSpec
from trialtree.trees.declared.task import TASK_FILE, DeclaredTask, declared_task, is_declared
from trialtree.trees.task import Task

TaskSource = str | Path | Task
IN_PYTHON = ""
"""The reference of a task that has no folder."""
NAME_THE_TASK = "Name the task with --task, or in Python with task="
MODULE_PREFIX = "trialtree_task_"


def task_reference(task: TaskSource) -> str:
    """Return what a run stores to find its task again.

    That is a registered name, the absolute path of a user's folder, or IN_PYTHON.
    """
    if isinstance(task, Task):
        return task.name if task.name in TASKS and TASKS[task.name] is task else IN_PYTHON
    if str(task) in TASKS or not Path(task).is_dir():
        return str(task)
    return str(Path(task).resolve())


def load_task(task: TaskSource) -> Task:
    """A registered task, the `task` that a folder's task.py defines, or else its task.toml's."""
    if isinstance(task, Task):
        return task
    if not Path(reference := task_reference(task)).is_absolute():
        return TASKS[reference]
    file = Path(reference, "task.py")
    if not file.is_file() and Path(reference, TASK_FILE).is_file():
        return _declared_task(reference)
    if not file.is_file():
        advice = f"A task is a name, or a folder with a {TASK_FILE} or a task.py"
        raise InputError(f"{file}: no such file. {advice}")
    # A package named after its path: it can import its neighbours, and no two tasks clash.
    name = f"{MODULE_PREFIX}{hashlib.sha256(bytes(file)).hexdigest()[:16]}"
    for stale in [module for module in list(sys.modules) if module.startswith(f"{name}.")]:
        del sys.modules[stale]  # A notebook must meet the files as they are now.
    spec = spec_from_file_location(name, file, submodule_search_locations=[reference])
    assert spec
    sys.modules[name] = module = module_from_spec(spec)
    try:
        # From the source: cached bytecode misses an edit of the same length in the same second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise InputError(_located_message(file, error)) from None
    if not isinstance(loaded := getattr(module, "task", None), Task):
        raise InputError(f"{file}: it must define `task = Task(...)`")
    return loaded


def _declared_task(folder: str) -> Task:
    task = declared_task(folder)
    named: dict[Key, str] = {
        ("learners", name, "learner"): each.learner for name, each in task.subtasks.items()
    }
    for key, learner in (named or {("learner",): next(iter(task.learners))}).items():
        if learner not in LEARNERS:
            raise Layers([task.declaration]).error(key, unknown("learner", learner, LEARNERS))
    return task


def stored_task(run: Path, spec: RunSpec, advice: str = NAME_THE_TASK) -> Task:
    """The task that a run names. One without Python needs nothing but what the run stored."""
    if not needs_no_code(spec):
        return _named_task(run, spec.task_reference, advice)
    folder = Path(spec.task_reference)
    with suppress(InputError):  # The file gives only default lengths, and a warning of edits.
        if (folder / TASK_FILE).is_file():
            return replace(declared_task(folder), name=spec.task)
    return DeclaredTask(spec.task, "", folder, roles={}, trials=spec.trials)


def needs_no_code(spec: RunSpec) -> bool:
    """Return whether a run is of a user's folder that had a task.toml and no Python."""
    has_code = f"the task {spec.task}" in spec.code
    return Path(spec.task_reference).is_absolute() and is_declared(spec.settings) and not has_code


def _named_task(run: Path, reference: str, advice: str) -> Task:
    """It may be anyone's run, so no code may come with it."""
    folder = Path(reference)
    if reference == IN_PYTHON:
        again = "Pass that again, with task=" if advice == NAME_THE_TASK else advice
        raise InputError(f"{run}: its task was made in Python. {again}")
    if not folder.is_absolute():
        return TASKS[reference]
    if folder != folder.resolve() or folder.is_relative_to(run.resolve()):
        raise InputError(f"{run}: it names code inside itself, or behind a link. {advice}")
    if not folder.is_dir():
        raise InputError(f"{run}: its task is no longer at {folder}. {advice}")
    return load_task(folder)


def _located_message(file: Path, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f"{f.filename}:{f.lineno}" for f in frames if Path(f.filename).is_relative_to(file.parent)
    ]
    message = f"{own[-1] if own else file}: {type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError) and file.with_stem(error.name or "?").is_file():
        message += f". Import a neighbour with a dot: `from .{error.name} import ...`"
    return message
