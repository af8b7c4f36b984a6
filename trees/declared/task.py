"""A task that its task.toml declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import create_model

from trialtree.core.errors import Mistakes
from trialtree.core.layers import Layer, Layers
from trialtree.drivers.rig import Rig
from trialtree.learners.problem import Problem
from trialtree.perception.bench import BenchCalibration
from trialtree.trees.declared.binding import KEY_NAME_RULE, RIG_KEYS, Binding, is_key_name
from trialtree.trees.declared.declaration import (
    Constant,
    Declaration,
    DeclaredSettings,
    NamedLearner,
    TaskFile,
)
from trialtree.trees.declared.problems import problem_of
from trialtree.trees.engine.dataflow import Skills
from trialtree.trees.engine.node import Node
from trialtree.trees.task import Subtask, Task, TaskSettings

TASK_FILE = "task.toml"
NOT_SETTINGS = ("learner", "rig")
"""The tables of a run's settings that belong to other models."""


@dataclass(frozen=True)
class DeclaredTask(Task):
    """A task from a task.toml. Its roles, skills and problems are complete once it is `bound`."""

    declaration: Layer = field(default=Layer("", {}))
    """What its file says, as the lowest layer of a new run's settings."""
    own_classes: Mapping[str, type] = field(default_factory=dict)
    """What it `provides` before it is bound."""
    mistakes: tuple[str, ...] = ()
    """Where its declaration does not fit its tree."""

    def bound(self, layers: Layers, tree: Node, skills: Skills) -> Self:
        """Return the task with what follows from a run's settings and tree.

        Raises:
            InputError: The settings are wrong in themselves.
        """
        settings = layers.validate(self.settings, (), without=NOT_SETTINGS)
        assert isinstance(settings, DeclaredSettings)
        binding = Binding(settings, tree, skills)
        mistakes = tuple(layers.messages(binding.mistakes()))
        problems = {name: partial(_problem, binding, name) for name in settings.declarations}
        subtasks = {
            name: replace(
                self.subtasks.get(name, Subtask(problems[name])),
                problem=problems[name],
                reward_is_success=binding.reward_is_success(name),
            )
            for name in settings.learners
        }
        return replace(
            self,
            roles=binding.roles,
            calibration=binding.calibration,
            problem=problems[""] if settings.parameters and not subtasks else None,
            subtasks=subtasks,
            reward_is_success=binding.reward_is_success(""),
            provides={**binding.learning_skills(scored=not mistakes), **self.own_classes},
            mistakes=mistakes,
        )

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """Return the tables and settings of its file that differ from a stored run's."""
        if not (values := self.declaration.values):  # The file is gone.
            return []
        now = _settings_model(values).model_validate(values).model_dump(mode="json")
        own = (name for name in now if name not in TaskSettings.model_fields)
        return [name for name in own if now[name] != stored.get(name)]

    def as_stored(self, settings: Mapping[str, Any]) -> Self:
        """Return the task with the constants of a stored run, whatever its file now says."""
        return replace(self, settings=_settings_model(settings))


def declared_task(folder: str | Path, provides: Mapping[str, type] | None = None) -> DeclaredTask:
    """Read the task that a folder's task.toml declares.

    A folder needs no Python for this. To add skills or drivers of your own, give it a task.py with
    `task = declared_task(Path(__file__).parent, provides={"MySkill": MySkill})`.

    Args:
        folder: It holds task.toml, tree.xml and sim.toml.
        provides: The task's own skills, learners, drivers and worlds, by name.

    Raises:
        InputError: Listing the file's mistakes, each with its line.
    """
    source = Layer.from_file(Path(folder, TASK_FILE), with_lines=True)
    layers = Layers([source], read_named=False)
    file = layers.validate(TaskFile, ())
    _check_settings(file, layers)
    declared = {"learners": {name: _declared(each) for name, each in file.learners.items()}}
    subtasks = {
        name: Subtask(_unbound, each.learner.name, each.learner.settings)
        for name, each in file.learners.items()
    }
    return DeclaredTask(
        name=file.name or Path(folder).resolve().name,
        summary=file.summary,
        folder=Path(folder).resolve(),
        roles={},
        problem=_unbound if file.parameters and not subtasks else None,
        learners={file.learner.name: {"learner": file.learner.settings}},
        subtasks=subtasks,
        trials=file.trials,
        eval_trials=file.eval_trials,
        settings=_settings_model(file.settings),
        calibration=BenchCalibration,
        provides=provides or {},
        own_classes=provides or {},
        declaration=replace(source, values=_declared(file) | declared | file.settings),
    )


def is_declared(settings: Mapping[str, Any]) -> bool:
    """Return whether a run's stored settings are those of a declared task."""
    return settings.keys() >= {*Declaration.model_fields, "learners"}


def _declared(table: NamedLearner) -> dict[str, Any]:
    """Return a declaration with its short forms written out, so that --set can change one part."""
    return table.model_dump(include=set(Declaration.model_fields), exclude_unset=True)


def _check_settings(file: TaskFile, layers: Layers) -> None:
    mistakes = Mistakes()
    for name in file.settings:
        if not is_key_name(name):
            mistakes.found.append(str(layers.error(("settings", name), KEY_NAME_RULE)))
        elif name not in TaskSettings.model_fields and (
            name in (*DeclaredSettings.model_fields, *NOT_SETTINGS, *RIG_KEYS)
            or name in ("trials", "eval_trials")
            or hasattr(DeclaredSettings, name)
        ):
            message = "this name is taken"
            if name in TaskFile.model_fields:
                message += ". If it is the task's own, move it above the first table"
            mistakes.found.append(str(layers.error(("settings", name), message)))
    mistakes.raise_all()
    layers.validate(_settings_model(file.settings), ("settings",))


def _settings_model(values: Mapping[str, Any]) -> type[DeclaredSettings]:
    """Return a model of settings with a field for each constant among these values."""
    taken = (*DeclaredSettings.model_fields, *NOT_SETTINGS)
    fields: dict[str, Any] = {name: (Constant, ...) for name in values if name not in taken}
    return create_model("Settings", __base__=DeclaredSettings, **fields)


def _problem(
    binding: Binding, learner: str, settings: DeclaredSettings, rig: Rig, rng: np.random.Generator
) -> Problem:
    declaration = settings.declarations[learner]
    return problem_of(declaration, binding.measurements(learner), binding.constants)


def _unbound(settings: Any, rig: Rig, rng: np.random.Generator) -> Problem:
    raise TypeError("a declared task has its problem only once it is bound to a tree")
