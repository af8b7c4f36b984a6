"""Which tasks a rig file could serve, for commands that are given a rig but maybe no task."""

from collections.abc import Mapping
from pathlib import Path

from trialtree.core.layers import Layers
from trialtree.drivers.device import Device
from trialtree.launcher.catalogue import TASKS, Catalogue
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.config.rigs import named_drivers
from trialtree.launcher.config.task_folders import load_task
from trialtree.trees.task import Task

Roles = Mapping[str, type[Device]]


def catalogue_with(task: str | None) -> Catalogue:
    """Return all that can be named, with what a user's task provides."""
    return Catalogue.of(load_task(task).provides if task else {})


def rig_file(given: Path | None, task: str | None) -> Path | None:
    """Return the rig file that was given, or else the task's own, if there is a task."""
    if given or not task:
        return given
    loaded = load_task(task)
    return loaded.folder / loaded.rig


def rig_drivers(file: Path, task: str | None) -> Roles:
    """Return the driver class of each role in a rig file. `task` lends its own drivers."""
    return named_drivers(catalogue_with(task), Layers(rig_layers(file)))


def fills(drivers: Roles, roles: Roles) -> bool:
    """Return whether there is a driver of the right interface for each of `roles`."""
    return all(role in drivers and issubclass(drivers[role], kind) for role, kind in roles.items())


def known_tasks(drivers: Roles, task: str | None) -> tuple[list[Task], list[Task]]:
    """Return the tasks that fit a rig, with the given one first, and the other registered ones."""
    fitting = [load_task(task)] if task else []
    others = []
    for name in TASKS:
        if fills(drivers, TASKS[name].roles):
            fitting.append(TASKS[name])
        else:
            others.append(TASKS[name])
    return fitting, others
