"""The record of one trial."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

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
    decisions: list["Decision"] = field(default_factory=list)
    """The decisions of named learners and of learned steps, in the order they were made."""

    def titled_decisions(self) -> dict[str, "Decision"]:
        """Its decisions by title: "grasp" is that learner's first, and "grasp.2" its second."""
        counts: dict[str, int] = {}
        titled = {}
        for decision in self.decisions:
            name = decision.learner
            counts[name] = counts.get(name, 0) + 1
            titled[name if counts[name] == 1 else f"{name}.{counts[name]}"] = decision
        return titled

    def copy(self) -> Self:
        """A copy that later writes to this one do not reach."""
        return replace(
            self,
            parameters=dict(self.parameters),
            measurements=dict(self.measurements),
            decisions=[decision.copy() for decision in self.decisions],
        )

    def set_final_status(self) -> None:
        """End it. It is completed only if it has a reward, and all that would teach is a number."""
        if self.status not in (None, TrialStatus.COMPLETED):
            return
        numbers = {name: v for name, v in self.parameters.items() if not isinstance(v, str)}
        values = {"reward": self.reward, **numbers, **self.measurements}
        bad = [name for name, value in values.items() if value is None or not math.isfinite(value)]
        self.status = TrialStatus.UNOBSERVED if bad else TrialStatus.COMPLETED
        if bad:
            self.message = f"no value for {', '.join(bad)}"

    def sum_up_decisions(self) -> None:
        """Fill in what no skill has set, from the last decision of each learner that was asked.

        The reward is their sum. It is a success if all those that were judged succeeded. If one
        was lost, and the trial has no reward of its own, it is lost too.
        """
        last = {decision.learner: decision for decision in self.decisions}.values()
        if not last or self.status not in (None, TrialStatus.COMPLETED):
            return
        if lost := next((each for each in last if each.status is not TrialStatus.COMPLETED), None):
            if self.reward is None:
                self.status, self.message = lost.status, f"{lost.learner}: {lost.message}"
            return
        if self.reward is None:
            self.reward = sum(each.reward or 0.0 for each in last)
        judged = [each for each in last if each.success is not None]
        if self.success is None and judged:
            self.success = all(each.success for each in judged)
            if failed := [each.learner for each in judged if not each.success]:
                self.message = self.message or f"{', '.join(failed)} did not succeed"


@dataclass
class Decision(Trial):
    """One decision in a trial, with its outcome. To its learner it is a trial like any other."""

    learner: str = ""
    """The name of the subtask or of the learned step."""


@dataclass(frozen=True)
class Verdict:
    """What really happened, which only a simulator's referee knows."""

    success: bool | None
    """None where nothing defines a success."""
    measurements: dict[str, float] = field(default_factory=dict)
