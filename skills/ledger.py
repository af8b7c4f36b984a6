"""The order that keeps a row true: a decision is made once, carried out once, and taught once.

The rules are written here alone. `check` follows them along every path of a tree, and a run along
the path that it takes.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from trialtree.core.errors import TreeError
from trialtree.core.spaces import Array

ATTEMPTS = "attempts"
"""The measurement that a row gains if carrying out its decision took more than one try."""


class Fact(Enum):
    """What has happened so far in a pass of the tree."""

    BEGUN = auto()
    DRAWN = auto()
    DECIDED = auto()
    """There is a decision that has not been taught."""
    STORED = auto()


Facts = frozenset[Fact | int]
"""A number is the `motion` of a step that has carried out the decision."""
START: Facts = frozenset({Fact.BEGUN})


class Stage(Enum):
    """A skill's part in a trial."""

    DRAW = auto()
    """It draws the trial's context."""
    PROPOSE = auto()
    """It asks the learner for the trial's one decision."""
    ACT = auto()
    """It asks the learner for one decision of many."""
    EXECUTE = auto()
    """It carries a decision out. So does any skill that reads one and commands an actuator."""
    SCORE = auto()
    """It gives the trial its reward."""
    UPDATE = auto()
    """It stores the trial, and teaches it."""
    OBSERVE = auto()
    """It teaches a step."""


DECIDING = (Stage.PROPOSE, Stage.ACT)
TEACHING = (Stage.UPDATE, Stage.OBSERVE)


@dataclass(frozen=True)
class Step:
    """A stage, as it stands in one tree."""

    stage: Stage
    motion: int = 0
    """For EXECUTE: two nodes have the same number if they would give the same command."""
    needs_decision: bool = False

    def objection(self, facts: Facts) -> str | None:
        """Why this step must not start after these facts, or None if it may."""
        stage = self.stage
        if Fact.STORED in facts:
            return "runs after Update has stored the trial. One pass of the tree is one trial"
        if stage is Stage.DRAW and Fact.DRAWN in facts:
            return "draws a second context in one trial, whose row holds only one"
        if stage is Stage.PROPOSE and Fact.DECIDED in facts:
            return "proposes a second time in one trial, whose row holds only one proposal"
        if stage is Stage.ACT and Fact.DECIDED in facts:
            return "acts again before its last step was taught, so that step would be lost"
        if stage is Stage.EXECUTE and self.motion in facts:
            return (
                "carries out one decision a second time, and only one outcome would be recorded. "
                "End the trial with GiveUp instead, or repeat the motion inside one skill"
            )
        if self.needs_decision and Fact.DECIDED not in facts:
            return "has no new decision from the learner: none was made, or it was already taught"
        return None

    def after(self, facts: Facts) -> Facts:
        """The facts once it has succeeded."""
        if self.stage is Stage.DRAW:
            return facts | {Fact.DRAWN}
        if self.stage in DECIDING:
            return facts | {Fact.DECIDED}
        if self.stage is Stage.EXECUTE:
            return facts | {self.motion}
        if self.stage is Stage.UPDATE:
            return facts | {Fact.STORED}
        if self.stage is Stage.OBSERVE:
            return facts & {Fact.BEGUN, Fact.DRAWN}
        return facts


@dataclass
class Ledger:
    """What the pass under way has done."""

    executes: bool = False
    """Whether a decision counts as tried only once an EXECUTE step has begun."""
    facts: Facts = START
    tries: Counter[int] = field(default_factory=Counter)
    """How often each motion was commanded for the latest decision."""
    restarts: Counter[str] = field(default_factory=Counter)
    """By a skill's path: how often in a row it was halted before it could end."""
    proposed_at: str = ""
    """The location of the node that asked for the trial's one decision, if one has."""
    seen: Array | None = None
    """The observations that the latest action was chosen from."""
    returns: Array | float = 0.0
    """Each lane's sum of rewards so far."""
    steps: int = 0

    @property
    def skipped(self) -> bool:
        """Whether no device was given the latest decision."""
        return self.executes and not self.tries

    def begin(self, step: Step) -> None:
        """Raise TreeError if the step would make the record false."""
        if objection := step.objection(self.facts):
            raise TreeError(f"it {objection}")

    def end(self, step: Step) -> None:
        """The step has succeeded."""
        self.facts = step.after(self.facts)
        if step.stage is Stage.OBSERVE:
            self.tries.clear()
            self.seen = None
