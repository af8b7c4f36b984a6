"""What makes a task."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Frame
from trialtree.core.trial import Trace, Trial
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig
from trialtree.learners.problem import Problem
from trialtree.trees.engine.reader import TreeSource
from trialtree.trees.exhibit import Exhibit
from trialtree.trees.procedures import Capture, Procedure

RIGS = Path(__file__).parent / "rigs"
"""Rig files that any other can extend."""
Overrides = Mapping[str, Any]


class TaskSettings(Config):
    """A task's own settings extend these. Its tree can read each of them as a key."""

    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """For numerical libraries. It is part of a run because it can change their rounding."""
    recording_mb: Annotated[int, Field(ge=0, le=100_000)] = 256
    """The most that the viewer's recording may take on disk. 0 turns it off."""
    tensorboard: bool = False
    """Also log each trial into the run's folder `tensorboard`. It needs the extra of that name."""


@dataclass(frozen=True)
class Preset:
    learner: str
    trials: int
    settings: Overrides = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    folder: Path
    """Holds its tree and its rig, and eval.toml where evaluation has a rig of its own."""
    roles: Mapping[str, type[Device]]
    problem: Callable[[Any, Rig, np.random.Generator], Problem]
    """From the task's settings, the rig before it is connected, and the seed's generator."""
    learners: Mapping[str, Overrides]
    """The default first. Each comes with the settings that this task uses for it."""
    trials: int
    eval_trials: int = 100
    settings: type[TaskSettings] = TaskSettings
    calibration: type[Config] = Config
    """The rig file's [calibration] table, which the tree reads as the key {calibration}."""
    training_roles: Mapping[str, type[Device]] = field(default_factory=dict)
    """Those that give labels. Learning needs them, and an evaluation cannot reach them."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    reward_is_success: bool = False
    """Whether the reward is just 1 for a success, so that it follows an operator's relabelling."""
    rescore: Callable[[Sequence[Frame], Any, Trial], Mapping[str, float | bool]] | None = None
    """Measures a kept clip again, given its frames, a calibration and the trial."""
    exhibits: Callable[[Sequence[Trial], Mapping[int, Trace]], Iterable[Exhibit]] | None = None
    """Pictures for the report, from all trials and the kept traces by their trial's number."""
    provides: Mapping[str, type] = field(default_factory=dict)
    """The task's own skills, learners, drivers and worlds, by name."""
    tree: TreeSource = "tree.xml"
    """A file, from the folder, or a tree that `node` built."""
    rig: str | Path = "sim.toml"
    """The default rig file, from the folder."""
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    """Its calibration procedures, by the name that `trialtree calibrate` takes."""
    captures: Mapping[str, Capture] = field(default_factory=dict)
    """Its guided series of pictures, by the name that `trialtree capture --series` takes."""
    commands: Mapping[str, Callable[..., Any] | str] = field(default_factory=dict)
    """Its own commands, by the name that `trialtree tool TASK` takes.

    Each is a function, whose parameters become arguments and options as in Typer, a `typer.Typer`,
    or the "module:name" of either, which is imported only when it is used.
    """

    @property
    def tree_source(self) -> TreeSource:
        return self.folder / self.tree if isinstance(self.tree, str | Path) else self.tree
