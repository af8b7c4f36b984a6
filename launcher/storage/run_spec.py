"""What run.json holds: all that decides a run's results, and what changed while it ran."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal, Self

from pydantic import BaseModel

from trialtree.core.parameters import Integer, Real
from trialtree.core.spaces import Box
from trialtree.launcher.storage.criteria import Criteria
from trialtree.learners.learner import Learner
from trialtree.learners.team import members_of
from trialtree.trees.engine.node import Node

EVALUATION_STREAMS = 2**40
"""Added to an evaluation's trial numbers, so that it never meets the noise that it trained on."""
FORMAT = 2
OWN_CODE = "Trialtree"
UNRECORDED = "unrecorded"
"""The digest of Trialtree's code in a run from before digests were kept."""
Kind = Literal["setting", "bounds", "code", "library", "file", "result"]


class Change(BaseModel, frozen=True):
    """One thing that differs from a trial on."""

    trial: int
    """The first trial that it applies to."""
    kind: Kind
    """A "result" is a stored trial that a simulator did not reproduce, for no known cause."""
    name: str
    before: Any = None
    after: Any = None

    def __str__(self) -> str:
        if self.kind == "code":
            return f"the code of {self.name} differs"
        if self.kind == "file":
            return f"{self.name} has been edited"
        if self.kind == "result":
            return f"something differs, since {self.name} did not recompute the same"
        name = f"the range of {self.name}" if self.kind == "bounds" else self.name
        return f"{name} is {show(self.after)} (was {show(self.before)})"


class Spaces(BaseModel, frozen=True):
    """What the numbers in a learner's state stand for."""

    parameters: dict[str, list[float | None]]
    """The lower and upper bound of each, in the learner's order."""
    context: dict[str, list[float | None]]
    observations: dict[str, list[float | None]]
    """For pictures, their shape."""

    @classmethod
    def of(cls, learner: Learner) -> Self:
        """Describe a learner's problem. In a team, names are prefixed, as in grasp.width."""
        seen = learner.problem.observations
        if isinstance(seen, Box):
            observations = _bounds(seen)
        else:
            observations = {f"pictures of {seen.shape}": []} if seen else {}
        spaces: dict[str, dict[str, list[float | None]]] = {"parameters": {}, "context": {}}
        for member, each in members_of(learner).items():
            for what, box in (
                ("parameters", each.problem.space),
                ("context", each.problem.context),
            ):
                spaces[what] |= {
                    f"{member}.{n}" if member else n: b for n, b in _bounds(box).items()
                }
        # Through JSON, so that it equals what is read back: an infinite bound becomes None.
        return cls.model_validate_json(cls(**spaces, observations=observations).model_dump_json())


class RigFile(BaseModel, frozen=True):
    """A user's file that set part of the rig."""

    path: str
    role: Literal["rig", "config"]
    values: dict[str, Any]
    """What it said of the rig when it was last read, with the files that it extends and names."""


class RigSource(BaseModel, frozen=True):
    """Where the rig's settings came from, so that a correction there reaches the run."""

    files: list[RigFile] = []
    overrides: list[tuple[str, ...]] = []
    """The keys, under `rig`, that were set with --set."""
    run: str = ""
    """Where the run folder was when the files were last read."""


class LearnedRun(BaseModel, frozen=True):
    """A run that a `<Learned>` step names."""

    source: str
    """Where it was when it was copied."""
    measurements: list[str]


class RunSpec(BaseModel, frozen=True):
    """All that decides a run's results, as it stands for the next trial."""

    format: int = FORMAT
    task: str
    task_reference: str
    """A registered name, the absolute path of a user's folder, or empty if made in Python."""
    learner: str
    seed: int
    trials: int
    """How many it is meant to reach."""
    learning: bool
    simulated: bool
    parent: str | None
    """The run, or the CSV file of trials, that its learner came from."""
    versions: dict[str, str]
    code: dict[str, str] = {OWN_CODE: UNRECORDED}
    """Digests of source code, by whose it is."""
    files: dict[str, str] = {}
    """Digests of the data that its settings name, such as a URDF or a lesson, by path."""
    settings: dict[str, Any]
    spaces: Spaces | None = None
    rig_source: RigSource = RigSource()
    success_hint: str = ""
    """The world's advice on how to define a success."""
    changes: list[Change] = []
    """What was changed in the course of the run, the oldest first."""
    learned: dict[str, LearnedRun] = {}
    """By the attribute `run` of the tree's learned steps."""
    criteria: dict[int, dict[str, Criteria]] = {}
    """By the first trial that they apply to, and then by learner. The whole trial's is ""."""
    real_roles: list[str] = []
    """In a rig with a simulated world, the roles of the devices that are real."""
    tree: Node

    @property
    def rig_kind(self) -> str:
        """Whether its rig is simulated, real or a mix, in words."""
        if self.real_roles:
            return f"simulated, with a real {' and '.join(self.real_roles)}"
        return "simulated" if self.simulated else "real rig"

    def stream_key(self, trial: int) -> int:
        """Return the number from which, with the seed, a trial's random streams are derived."""
        return trial if self.learning else trial + EVALUATION_STREAMS

    def criteria_at(self, trial: int) -> dict[str, Criteria]:
        """Return what a trial was judged by. It is empty if that was not stored."""
        return self.criteria.get(max((t for t in self.criteria if t <= trial), default=0), {})

    def before(self, trial: int, kind: Kind) -> dict[str, Any]:
        """Return, by name, the value at this trial of each thing of a kind that changed later."""
        later = [c for c in self.changes if c.kind == kind and c.trial > trial]
        return {change.name: change.before for change in reversed(later)}


def describe_changes(changes: Iterable[Change]) -> list[str]:
    """A sentence for each trial from which something differs."""
    return [
        f"From trial {trial}: {'; '.join(map(str, group))}."
        for trial, group in groupby(changes, lambda change: change.trial)
    ]


def show(value: Any) -> str:
    """A setting's value, for a message."""
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _bounds(box: Box) -> dict[str, list[float | None]]:
    """A name also says the kind, unless that is plain: a learner's numbers depend on both."""
    bounds: dict[str, list[float | None]] = {}
    for name, kind in zip(box.names, box.parameters, strict=True):
        if isinstance(kind, Real):
            bounds[f"{name} (log)" if kind.log else name] = [kind.low, kind.high]
        else:
            bounds[f"{name} ({'integer' if isinstance(kind, Integer) else kind})"] = [*kind.bounds]
    return bounds
