"""A task: the tree, roles, problem and learners that make up something to be learned."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.frame import Frame
from trialtree.core.trial import Trace, Trial
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig
from trialtree.learners.problem import Problem
from trialtree.trees.engine.reader import TreeSource
from trialtree.trees.exhibit import Exhibit
from trialtree.trees.procedures import Capture, Procedure
from trialtree.trees.stop_when import StopWhen

RIGS = Path(__file__).parent / "rigs"
"""Rig files that any other can extend."""
Overrides = Mapping[str, Any]
MAX_LEARNERS = 64
LEARNER_NAME = re.compile(r"[^\W\d][\w-]*")


class TaskSettings(Config):
    """The settings that every task has. Subclass it to add a task's own.

    Each field can be set with `--set` or `--config`, and the tree can read it as the key of the
    same name.
    """

    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """How many threads numerical libraries may use. It is stored, as it can change rounding."""
    recording_mb: Annotated[int, Field(ge=0, le=100_000)] = 256
    """The maximum size of the viewer's recording, in megabytes. 0 turns it off."""
    tensorboard: bool = False
    """Also log each trial into the run's folder `tensorboard`. It needs the extra of that name."""
    stop_when: StopWhen = StopWhen()
    """Rules that end a run before it has all its trials."""

    @classmethod
    def key_names(cls) -> list[str]:
        """Return the names of the settings that the tree can read as keys."""
        return list(cls.model_fields)


@dataclass(frozen=True)
class Preset:
    """A named choice of learner, run length and settings, which `--preset NAME` selects."""

    learner: str
    trials: int
    settings: Overrides = field(default_factory=dict)
    """Nested tables of settings, as in a `--config` file."""
    rig: str | None = None
    """A rig file in the task's folder, used in place of its usual one unless `--rig` is given."""


@dataclass(frozen=True)
class Subtask:
    """One of several things that a tree learns, which `<Propose learner="NAME"/>` asks about."""

    problem: Callable[[Any, Rig, np.random.Generator], Problem]
    """Builds what its learner is told, as `Task.problem` does."""
    learner: str = "bayes-opt"
    """The name of its default learner, which must be a `Proposer`."""
    settings: Overrides = field(default_factory=dict)
    """That learner's settings, which users find under `learner.NAME`."""
    reward_is_success: bool = False
    """Whether its reward is just 1 for a success."""


@dataclass(frozen=True)
class Task:
    """Something to be learned: its tree, the devices that it needs, its problem and its learners.

    A user's task is a folder with a task.toml, or whose task.py defines `task = Task(...)`.
    """

    name: str
    """The name that is stored in its runs."""
    summary: str
    """One sentence, for `trialtree list tasks`."""
    folder: Path
    """The folder of its tree.xml and sim.toml, and of eval.toml if evaluation has its own rig."""
    roles: Mapping[str, type[Device]]
    """The interface that each role's device must have, such as {"gripper": Gripper}."""
    problem: Callable[[Any, Rig, np.random.Generator], Problem] | None = None
    """Builds what the learner is told, from the settings, the rig and a seeded generator.

    The rig is not connected yet. Raise InputError for settings that do not fit it. A task
    has none if it has `subtasks`, or if it only strings `<Learned>` steps together.
    """
    learners: Mapping[str, Overrides] = field(default_factory=lambda: {"bayes-opt": {}})
    """The names of its learners, the default first, each with the settings that it overrides."""
    trials: int = 100
    """The default length of a run."""
    eval_trials: int = 100
    """The default length of an evaluation."""
    settings: type[TaskSettings] = TaskSettings
    """The model of its settings."""
    calibration: type[Config] = Config
    """The model of the rig file's [calibration] table, which the tree reads as {calibration}."""
    training_roles: Mapping[str, type[Device]] = field(default_factory=dict)
    """Roles that give labels. Learning needs them, and they are hidden from an evaluation."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    """What `--preset` can name."""
    reward_is_success: bool = False
    """Whether the reward is just 1 for a success, so that it follows an operator's relabelling."""
    rescore: Callable[[Sequence[Frame], Any, Trial], Mapping[str, float | bool]] | None = None
    """Measures a stored clip again, from its frames, a calibration and the trial."""
    exhibits: Callable[[Sequence[Trial], Mapping[int, Trace]], Iterable[Exhibit]] | None = None
    """Draws pictures for the report, from all trials and the stored traces by trial number. Each
    trial's `success` is what it counts as in the summary."""
    provides: Mapping[str, type] = field(default_factory=dict)
    """The task's own skills, learners, drivers and worlds, by name."""
    tree: TreeSource = "tree.xml"
    """A tree file, relative to `folder`, or a tree that `node` built."""
    rig: str | Path = "sim.toml"
    """The default rig file, relative to `folder`."""
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    """Its calibration procedures, by the name that `trialtree calibrate` takes."""
    captures: Mapping[str, Capture] = field(default_factory=dict)
    """Its guided series of pictures, by the name that `trialtree capture --series` takes."""
    commands: Mapping[str, Callable[..., Any] | str] = field(default_factory=dict)
    """Its own commands, by the name that `trialtree tool TASK` takes.

    Each is a function, whose parameters become arguments and options as in Typer, a `typer.Typer`,
    or the "module:name" of either, which is imported only when it is used.
    """
    learner_trials: Mapping[str, int] = field(default_factory=dict)
    """A run's default length for each learner that needs another than `trials`."""
    subtasks: Mapping[str, Subtask] = field(default_factory=dict)
    """In place of `problem` and `learners`: a problem and a learner under each of some names."""
    uses: Sequence["Task"] = ()
    """The tasks of its `<Learned>` steps' runs that were made in Python, and so have no folder."""

    def __post_init__(self) -> None:
        if self.problem is not None and self.subtasks:
            raise InputError(f"{self.name}: a task has a problem or subtasks, not both")
        if len(self.subtasks) > MAX_LEARNERS:
            count = len(self.subtasks)
            raise InputError(
                f"{self.name}: it has {count} learners, and the limit is {MAX_LEARNERS}"
            )
        for name in self.subtasks:
            if not LEARNER_NAME.fullmatch(name):
                raise InputError(
                    f"{name!r}: a learner's name is a letter, then letters, digits, _ or -"
                )

    @property
    def problems(self) -> Mapping[str, Subtask]:
        """All that it learns: its subtasks, or else its one problem under the name ""."""
        if self.problem is None:
            return self.subtasks
        return {"": Subtask(self.problem, next(iter(self.learners)), {}, self.reward_is_success)}

    @property
    def tree_source(self) -> TreeSource:
        """The path of its tree file, or the tree itself if it was built in Python."""
        return self.folder / self.tree if isinstance(self.tree, str | Path) else self.tree
