"""Putting a task, a rig, a learner and a tree together, and checking that they fit."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from trialtree.core.config import Config
from trialtree.core.errors import InputError, Mistakes, import_extra, unknown
from trialtree.core.layers import Layer, Layers
from trialtree.drivers.device import Device
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.learners import build_learner, learner_recipes
from trialtree.launcher.config.rigs import BuiltRig, build_rig, check_models, named_drivers
from trialtree.launcher.config.step_nodes import LoadedStep
from trialtree.learners.learner import Learner
from trialtree.learners.team import Team, members_of
from trialtree.sims.faults import FaultSettings
from trialtree.trees.declared.task import DeclaredTask
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.learner_names import naming_mistakes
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
    steps: tuple[LoadedStep, ...] = ()
    """The tree's learned steps."""

    @property
    def keys(self) -> dict[str, object]:
        """What is on the blackboard before the tree starts."""
        built = self.built
        return blackboard_keys(self.settings, built.rig.calibration, bool(built.unattended))

    @property
    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, so that later defaults cannot change a run."""
        members = members_of(self.learner).items()
        tables = {name: member.settings.model_dump(mode="json") for name, member in members}
        return self.settings.model_dump(mode="json") | {
            "learner": tables.get("", tables),
            "rig": self.built.resolved,
        }


def blackboard_keys(
    settings: TaskSettings, calibration: Config, unattended: bool = False
) -> dict[str, object]:
    """Return what is on a tree's blackboard before it starts."""
    values = {name: getattr(settings, name) for name in settings.key_names()}
    return values | {"calibration": calibration, "unattended": unattended}


@contextmanager
def set_up(
    task: Task,
    learner_name: str,
    layers: Layers,
    tree: Node,
    seed: int,
    stored: bool = False,
    with_tree: bool = True,
    steps: tuple[LoadedStep, ...] = (),
) -> Iterator[Setup]:
    """Build the rig and the learner, and check them with the tree. No device is touched.

    Args:
        stored: Whether the learner and the tree are those of a stored run. They can no longer be
            changed, so they are refused only for what keeps them from running at all.
        with_tree: Whether the tree is to be run, and so is checked.
        steps: Its learned steps, whose skills the task provides.

    Raises:
        InputError: With all the mistakes that it can find.
    """
    catalogue = Catalogue.of(task.provides)
    mistakes = Mistakes()
    kind = calibration = None
    keys = {name: task.settings.model_fields[name].annotation for name in task.settings.key_names()}
    if isinstance(task, DeclaredTask):
        mistakes.found += task.mistakes
    with ExitStack() as cleanup:
        with mistakes:
            settings = layers.validate(task.settings, (), without=["learner", "rig"])
            keys = {name: type(value) for name, value in settings if name in keys}
            if settings.tensorboard:
                import_extra("tensorboard", "tensorboard")
        with mistakes:
            if task.problem is not None:  # The tree is checked against it, whatever its settings.
                kind = catalogue.learners[learner_name]
            recipes = learner_recipes(task, learner_name, catalogue, layers)
        with mistakes:
            built = build_rig(task.roles, task.calibration, catalogue, layers, cleanup)
            calibration = built.rig.calibration
        if not mistakes.found:
            with mistakes:
                suiting = None if stored else tree
                learner = build_learner(task, recipes, settings, built.rig, seed, suiting)
                if (steps or isinstance(learner, Team)) and built.rig.lanes > 1:
                    raise layers.error(("rig", "lanes"), "named learners and learned steps need 1")
                if not built.simulated:
                    _refuse_simulated_calibrations(steps)
                _check_step_models(steps, built.rig.devices)
        with mistakes:
            _check_faults(layers, tree)
        if with_tree:
            with mistakes:
                if misnamed := list(naming_mistakes(tree, catalogue.skills, task.problems)):
                    raise InputError("\n".join(misnamed))
            with mistakes:
                drivers = named_drivers(catalogue, layers)
                keys |= {"calibration": task.calibration, "unattended": bool}
                order = not (stored or misnamed)
                Checker(catalogue.skills, drivers, kind, keys, calibration).check(tree, order=order)
        mistakes.raise_all()
        yield Setup(task, catalogue, settings, built, learner, tree, steps)


def _refuse_simulated_calibrations(steps: tuple[LoadedStep, ...]) -> None:
    for step in steps:
        calibration = step.spec.settings["rig"]["calibration"]
        if step.spec.simulated and any(calibration.values()):
            raise InputError(
                f"{step.node.location}: that run has a simulator's calibration, which would "
                f"misguide a real robot. Run `trialtree eval {step.run.source} --rig FILE` on the "
                "real rig, and name the evaluation's folder here"
            )
        _refuse_simulated_calibrations(step.steps)


def _check_step_models(steps: tuple[LoadedStep, ...], devices: Mapping[str, Device]) -> None:
    """Load the lessons and models that learned steps see by, with the devices they are given."""
    for step in steps:
        wired = step.node.roles | step.node.attributes
        given = {role: wired.get(role, role) for role in step.learned.roles}
        own = {role: devices[name] for role, name in given.items() if name in devices}
        source = Layer(f"{step.node.location}: {step.run.source}", step.spec.settings)
        check_models(step.learned.calibration, own, Layers([source], read_named=False))
        _check_step_models(step.steps, own)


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
