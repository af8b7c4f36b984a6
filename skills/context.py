"""What a skill can reach."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from py_trees.behaviour import Behaviour

from trialtree.core.frame import Frame, Image
from trialtree.core.parameters import Value
from trialtree.core.trial import Trial
from trialtree.drivers.rig import Rig
from trialtree.learners.learner import Learner
from trialtree.skills.ledger import Ledger

_STATUS = attrgetter("status")


class Recorder(Protocol):
    """Where skills put what a run stores of its trials."""

    trials: list[Trial]
    """The trial under way in each lane, which skills fill in."""
    interference: str
    """How somebody changed the course of this pass, or empty."""

    @property
    def tracing(self) -> bool:
        """Whether this pass keeps a trace, for values that take time to work out."""

    def offer_clip(self, frames: Sequence[Frame], zero: float) -> None:
        """Offer a trial's film, whose action begins at the time `zero`.

        A real run keeps every film, and any run keeps the first and the best for its report.
        """

    def offer_judged(
        self, image: Image, lesson: Path, success: bool | None, number: int | None
    ) -> None:
        """Offer the picture by which a lesson's judge gave the verdict `success`.

        A real run keeps it, and labels it in the lesson if the operator corrects the trial.
        `number` is the picture's in the lesson, if it is there already.
        """

    def trace(self, values: Mapping[str, ArrayLike]) -> None:
        """Note some values of the first lane's trial. A run keeps these for a few trials."""

    def commit(self) -> list[Trial]:
        """Store the trials for good, and return them. A second call returns none."""

    def require_unchanged(self) -> None:
        """Raise TreeError if a trial was written to after it was stored."""


@dataclass
class Context:
    """What all the skills of one run share."""

    rig: Rig
    learner: Learner
    """A `Team` in a task that names its learners."""
    recorder: Recorder
    learning: bool
    """False in an evaluation, where the learner neither explores nor is taught."""
    rng: np.random.Generator = field(init=False)
    """For skills. It is replaced before each trial, from the seed and the trial's number."""
    ledger: Ledger = field(default_factory=Ledger)
    """What this pass has done so far. It is replaced before each."""
    holders: dict[str, Behaviour] = field(default_factory=dict)
    """For each actuator's role, the skill that took it last."""
    leaf: Behaviour | None = None
    """The skill that is at work, which is to blame if the pass ends in an error."""
    last_failure: str = ""
    """Why the skill that failed last did so."""
    given: dict[str, Value] = field(default_factory=dict)
    """In a learned step: the values of the context that its ports fix, by name."""
    on_lanes_ended: Callable[[Sequence[int]], None] = lambda lanes: None
    """Is told of the lanes whose trials a step has ended, so that the viewer has that step."""

    def trials_have_ended(self) -> bool:
        """Whether the trial in every lane has ended."""
        return None not in map(_STATUS, self.recorder.trials)
