"""What `trialtree list` prints."""

from typing import Any

from trialtree.core.registry import Registry
from trialtree.launcher.catalogue import DRIVERS, LEARNERS, SKILLS, TASKS
from trialtree.trees.task import Task

REGISTRIES: dict[str, Registry[Any]] = {
    "tasks": TASKS,
    "skills": SKILLS,
    "learners": LEARNERS,
    "drivers": DRIVERS,
}


def describe(kind: str) -> str:
    registry = REGISTRIES[kind]
    width = max(map(len, registry))
    return "\n".join(f"{name:{width}}  {_summary(registry[name])}" for name in registry)


def _summary(entry: Task | type) -> str:
    return entry.summary if isinstance(entry, Task) else (entry.__doc__ or "").partition("\n")[0]
