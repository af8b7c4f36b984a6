"""Putting a task, a rig, a learner and a tree together, and checking that they fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from trialtree.core.errors import InputError, Mistakes, import_extra, unknown
from trialtree.core.layers import Layers
from trialtree.core.seeding import stream
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.rigs import BuiltRig, build_rig, named_drivers
from trialtree.learners.learner import Learner, Takes
from trialtree.learners.problem import Problem
from trialtree.learners.suitability import mismatches
from trialtree.sims.faults import FaultSettings
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.node import Node
from trialtree.trees.task import Task, TaskSettings


@dataclass(frozen=True)
class Setup:
    """All that a run needs, built and checked, with no device connected yet."""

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
def set_up(
    task: Task, learner_name: str, layers: Layers, tree: Node, seed: int, stored: bool = False
) -> Iterator[Setup]:
    """Build the rig and the learner, and check them with the tree. No device is touched.

    Args:
        stored: Whether the learner and the tree are those of a stored run. They can no longer be
            changed, so they are refused only for what keeps them from running at all.

    Raises:
        InputError: With all the mistakes that it can find.
    """
    catalogue = Catalogue.of(task.provides)
    mistakes = Mistakes()
    kind = None
    keys = {name: field.annotation for name, field in task.settings.model_fields.items()}
    with ExitStack() as cleanup:
        with mistakes:
            settings = layers.validate(task.settings, (), without=["learner", "rig"])
            keys = {name: type(value) for name, value in settings}
            if settings.tensorboard:
                import_extra("tensorboard", "tensorboard")
        with mistakes:
            kind = catalogue.learners[learner_name]
            learner_settings = layers.validate(kind.Settings, ("learner",))
        with mistakes:
            built = build_rig(task.roles, task.calibration, catalogue, layers, cleanup)
        if kind and not mistakes.found:
            with mistakes:
                problem = task.problem(settings, built.rig, stream(seed, 0, "task"))
                if not stored:
                    _check_suitability(learner_name, kind, task, problem, tree)
                learner = kind(problem, learner_settings, stream(seed, 0, "learner"))
                if missing := [n for n in learner.needs() if n not in problem.measurements]:
                    lacks = f"{learner_name} needs {', '.join(missing)}, which this rig lacks"
                    raise InputError(lacks)
        with mistakes:
            _check_faults(layers, tree)
        with mistakes:
            drivers = named_drivers(catalogue, layers)
            keys["calibration"] = task.calibration
            Checker(catalogue.skills, drivers, kind, keys).check(tree, order=not stored)
        mistakes.raise_all()
        yield Setup(task, catalogue, settings, built, learner, tree)


def reward_sources(task: Task, problem: Problem, tree: Node) -> Takes:
    """What says as much as the reward does: itself, and perhaps the success or the measurements."""
    tags = {node.tag for node in tree.walk()}
    reward_is = Takes.REWARD
    if task.reward_is_success:
        reward_is |= Takes.SUCCESS
    if problem.objective is not None and ("Score" in tags or "Reward" not in tags):
        reward_is |= Takes.MEASUREMENTS
    return reward_is


def _check_suitability(
    name: str, learner: type[Learner], task: Task, problem: Problem, tree: Node
) -> None:
    reward_is = reward_sources(task, problem, tree)
    if found := [f"{name} {text}" for text in mismatches(learner.TAKES, problem, reward_is)]:
        if others := [other for other in task.learners if other != name]:
            found.append(f"The task's own learners: {', '.join(others)}")
        raise InputError("\n".join(found))


def _check_faults(layers: Layers, tree: Node) -> None:
    leaves = [node for node in tree.walk() if not node.children]
    for role, table in layers.table(("rig",)).items():
        fault = table.get("fault") if isinstance(table, dict) else None
        during = fault.get("during") if isinstance(fault, dict) else None
        if isinstance(during, str) and not any(
            FaultSettings(during=during).covers(n.path) for n in leaves
        ):
            problem = unknown("leaf", during, {node.label for node in leaves})
            raise layers.error(("rig", role, "fault", "during"), problem)
