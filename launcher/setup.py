"""Putting a task, a rig, a learner and a tree together, and checking that they fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.seeding import stream
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.layers import Layers
from trialtree.launcher.rigs import BuiltRig, build_rig
from trialtree.learners.learner import Learner
from trialtree.trees.checker import Checker
from trialtree.trees.node import Node
from trialtree.trees.task import Task, TaskSettings


@dataclass(frozen=True)
class Setup:
    task: Task
    catalogue: Catalogue
    settings: TaskSettings
    built: BuiltRig
    learner: Learner
    tree: Node

    @property
    def keys(self) -> dict[str, object]:
        """What is on the blackboard before the tree starts."""
        return dict(self.settings) | {"calibration": self.built.rig.calibration}

    @property
    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, so that later defaults cannot change a run."""
        learner = self.learner.settings.model_dump(mode="json")
        return self.settings.model_dump(mode="json") | {
            "learner": learner,
            "rig": self.built.resolved,
        }


@contextmanager
def set_up(task: Task, learner_name: str, layers: Layers, tree: Node, seed: int) -> Iterator[Setup]:
    """Raises InputError for any mistake. No device is touched."""
    catalogue = Catalogue.of(task.provides)
    kind = catalogue.learners[learner_name]
    settings = layers.validate(task.settings, (), without=["learner", "rig"])
    learner_settings = layers.validate(kind.Settings, ("learner",))
    with ExitStack() as cleanup:
        built = build_rig(task.roles, task.calibration, catalogue, layers, cleanup)
        problem = task.problem(settings, built.rig, stream(seed, 0, "task"))
        learner = kind(problem, learner_settings, stream(seed, 0, "learner"))
        if missing := [name for name in learner.needs() if name not in problem.measurements]:
            raise InputError(f"{learner_name} needs {', '.join(missing)}, which this rig lacks")
        setup = Setup(task, catalogue, settings, built, learner, tree)
        Checker(catalogue.skills, built.rig.devices, learner, setup.keys).check(tree)
        yield setup
