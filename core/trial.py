"""The record of one throw, desk, ride or tilt."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from numpy.typing import NDArray

from trialtree.core.parameters import Value

Trace = dict[str, NDArray[Any]]
"""What skills noted during one trial: under each name, a row for each time that it was noted."""


class TrialStatus(StrEnum):
    """How a trial ended. Only a completed trial teaches."""

    COMPLETED = "completed"
    UNOBSERVED = "unobserved"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    INTERFERED = "interfered"
    VOID = "void"


@dataclass
class Trial:
    """What the robot did, and what its own devices made of it."""

    number: int
    """Counted from 1."""
    status: TrialStatus | None = None
    """None while the trial is under way."""
    reward: float | None = None
    success: bool | None = None
    parameters: dict[str, Value] = field(default_factory=dict)
    measurements: dict[str, float] = field(default_factory=dict)
    message: str = ""
    """Why the trial was not completed, or why it did not succeed."""


@dataclass(frozen=True)
class Verdict:
    """What really happened, which only a simulator's referee knows."""

    success: bool | None
    """None where nothing defines a success."""
    measurements: dict[str, float] = field(default_factory=dict)
