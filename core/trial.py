"""The record of one trial."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from numpy.typing import NDArray

from trialtree.core.parameters import Value

Trace = dict[str, NDArray[Any]]
"""What skills noted during one trial: under each name, a row for each time that it was noted."""


class TrialStatus(StrEnum):
    """How a trial ended. A learner gets the outcome of a completed trial alone."""

    COMPLETED = "completed"
    """It was made and has a reward, whether or not it succeeded."""
    UNOBSERVED = "unobserved"
    """Its outcome was not measured."""
    REFUSED = "refused"
    """The robot's limits forbade it."""
    INTERRUPTED = "interrupted"
    """The run stopped during it."""
    INTERFERED = "interfered"
    """Somebody changed its course from the debugger."""
    VOID = "void"
    """The operator struck it out."""


@dataclass
class Trial:
    """What the robot did, and what its own devices made of it."""

    number: int
    """Counted from 1."""
    status: TrialStatus | None = None
    """None while the trial is under way."""
    reward: float | None = None
    success: bool | None = None
    """None where nothing has judged it."""
    parameters: dict[str, Value] = field(default_factory=dict)
    """The values that were proposed, and those of the context, by name."""
    measurements: dict[str, float] = field(default_factory=dict)
    message: str = ""
    """Why the trial was not completed, or why it did not succeed."""


@dataclass(frozen=True)
class Verdict:
    """What really happened, which only a simulator's referee knows."""

    success: bool | None
    """None where nothing defines a success."""
    measurements: dict[str, float] = field(default_factory=dict)
