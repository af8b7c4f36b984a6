"""Robots learn by trial and error, and a behaviour tree runs every trial."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trialtree.core.config import Config as Config
    from trialtree.core.frame import Frame as Frame
    from trialtree.core.sights import Mark as Mark
    from trialtree.core.sights import Scene as Scene
    from trialtree.core.spaces import Box as Box
    from trialtree.core.trial import TrialStatus as TrialStatus
    from trialtree.core.trial import Verdict as Verdict
    from trialtree.drivers.camera import Camera as Camera
    from trialtree.drivers.command import Command as Command
    from trialtree.drivers.command import timer as timer
    from trialtree.drivers.device import Device as Device
    from trialtree.launcher.api import check as check
    from trialtree.launcher.api import evaluate as evaluate
    from trialtree.launcher.api import resume as resume
    from trialtree.launcher.api import run as run
    from trialtree.launcher.storage.export import rows as rows
    from trialtree.launcher.report import write_report as write_report
    from trialtree.launcher.run.review import relabel as relabel
    from trialtree.launcher.run.review import void as void
    from trialtree.launcher.sweep.api import sweep as sweep
    from trialtree.launcher.viewer.server import Viewer as Viewer
    from trialtree.learners.learner import Actor as Actor
    from trialtree.learners.learner import Proposer as Proposer
    from trialtree.learners.objective import Objective as Objective
    from trialtree.learners.objective import Target as Target
    from trialtree.learners.problem import Problem as Problem
    from trialtree.sims.world import SimulatedDevice as SimulatedDevice
    from trialtree.sims.world import World as World
    from trialtree.skills.skill import Failure as Failure
    from trialtree.skills.skill import Skill as Skill
    from trialtree.skills.skill import port as port
    from trialtree.trees.engine.builder import node as node
    from trialtree.trees.task import Task as Task
    from trialtree.trees.task import TaskSettings as TaskSettings

_MODULES = {
    name: module
    for module, names in {
        "core.config": "Config",
        "core.frame": "Frame",
        "core.sights": "Mark Scene",
        "core.spaces": "Box",
        "core.trial": "TrialStatus Verdict",
        "drivers.camera": "Camera",
        "drivers.command": "Command timer",
        "drivers.device": "Device",
        "launcher.api": "check evaluate resume run",
        "launcher.storage.export": "rows",
        "launcher.report": "write_report",
        "launcher.run.review": "relabel void",
        "launcher.sweep.api": "sweep",
        "launcher.viewer.server": "Viewer",
        "learners.learner": "Actor Proposer",
        "learners.objective": "Objective Target",
        "learners.problem": "Problem",
        "sims.world": "SimulatedDevice World",
        "skills.skill": "Failure Skill port",
        "trees.engine.builder": "node",
        "trees.task": "Task TaskSettings",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `trialtree --help` does not wait for numpy.
    if name in _MODULES:
        return getattr(import_module(f"trialtree.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'trialtree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(_MODULES)
