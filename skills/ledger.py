"""The order that keeps a row true: a decision is made once, carried out once, and taught once.

The rules are written here alone. `check` follows them along every path of a tree, and a run along
the path that it takes.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from trialtree.core.errors import TreeError
from trialtree.core.spaces import Array
from trialtree.core.trial import Decision

ATTEMPTS = "attempts"
"""The measurement that a row gains if carrying out its decision took more than one try."""


class Fact(Enum):
    """What has happened so far in a pass of the tree."""

    __hash__ = object.__hash__  # Enum's own is written in Python, and every tick looks facts up.

    BEGUN = auto()
    DRAWN = auto()
    DECIDED = auto()
    """There is a decision that has not been taught."""
    STORED = auto()
    UNFAILED = auto()
    """No skill has failed since a named learner's decision. Only `check` follows this."""


class Named(NamedTuple):
    """A fact about the open decision of a named learner."""

    learner: str
    fact: Fact | int


Facts = frozenset[Fact | int | Named]
"""A number is the `motion` of a step that has carried out the decision."""
START: Facts = frozenset({Fact.BEGUN})
CARRIED_OUT_TWICE = (
    "carries out one decision a second time, and only one outcome would be recorded. "
    "End the trial with GiveUp instead, or repeat the motion inside one skill"
)
ONCE_A_TRIAL = "To decide several times in a trial, give the task's learner a name"


def is_motion(fact: Fact | int | Named) -> bool:
    """Whether a fact says that a decision has been carried out."""
    return isinstance(fact.fact if isinstance(fact, Named) else fact, int)


def after_failure(facts: Facts) -> Facts:
    """The facts once a skill has failed, after which a named learner may be asked again."""
    return frozenset(f for f in facts if not (isinstance(f, Named) and f.fact is Fact.UNFAILED))


class Stage(Enum):
    """A skill's part in a trial."""

    __hash__ = object.__hash__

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


_EXECUTE, _OBSERVE = Stage.EXECUTE, Stage.OBSERVE  # Python 3.11 is slow to look them up.
DECIDING = (Stage.PROPOSE, Stage.ACT)
TEACHING = (Stage.UPDATE, Stage.OBSERVE)


class Step(NamedTuple):
    """A stage, as it stands in one tree."""

    stage: Stage
    motion: int = 0
    """For EXECUTE: two nodes have the same number if they would give the same command."""
    needs_decision: bool = False
    learners: tuple[str, ...] = ()
    """The named learner that it asks or teaches, or those whose decisions it carries out."""

    @property
    def executes(self) -> bool:
        """Whether it carries a decision out."""
        return self.stage is _EXECUTE

    def objection(self, facts: Facts) -> str | None:
        """Why this step must not start after these facts, or None if it may."""
        stage = self.stage
        if self.learners:
            return self._named_objection(facts)
        if Fact.STORED in facts:
            hint = f". {ONCE_A_TRIAL}" if stage in (Stage.DRAW, Stage.PROPOSE) else ""
            return (
                f"runs after Update has stored the trial. One pass of the tree is one trial{hint}"
            )
        if stage is Stage.DRAW and Fact.DRAWN in facts:
            return "draws a second context in one trial, whose row holds only one"
        if stage is Stage.PROPOSE and Fact.DECIDED in facts:
            return (
                "proposes a second time in one trial, whose row holds only one proposal. "
                + ONCE_A_TRIAL
            )
        if stage is Stage.ACT and Fact.DECIDED in facts:
            return "acts again before its last step was taught, so that step would be lost"
        if stage is Stage.EXECUTE and self.motion in facts:
            return CARRIED_OUT_TWICE
        if self.needs_decision and Fact.DECIDED not in facts:
            return "has no new decision from the learner: none was made, or it was already taught"
        return None

    def after(self, facts: Facts) -> Facts:
        """The facts once it has succeeded."""
        if self.learners:
            return self._named_after(facts)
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

    def motions(self, facts: Facts) -> list[int | Named]:
        """The facts that it adds by carrying out those of its decisions that are open."""
        if not self.learners:
            return [self.motion]
        return [Named(n, self.motion) for n in self.learners if Named(n, Fact.DECIDED) in facts]

    def _named_objection(self, facts: Facts) -> str | None:
        name = self.learners[0]
        if self.stage is Stage.EXECUTE:
            motions = self.motions(facts)
            return CARRIED_OUT_TWICE if motions and facts.issuperset(motions) else None
        if self.stage is Stage.PROPOSE and Named(name, Fact.UNFAILED) in facts:
            return f"asks {name} again although nothing failed, and no Update taught it the last"
        if self.stage in (Stage.SCORE, Stage.UPDATE) and Named(name, Fact.DECIDED) not in facts:
            return f"has no new decision from {name}: none was made, or it was already taught"
        return None

    def _named_after(self, facts: Facts) -> Facts:
        name = self.learners[0]
        if self.stage is Stage.EXECUTE:
            return facts.union(self.motions(facts))
        if self.stage is Stage.PROPOSE:
            return _without(facts, name) | {Named(name, Fact.DECIDED), Named(name, Fact.UNFAILED)}
        return _without(facts, name) if self.stage is Stage.UPDATE else facts


def _without(facts: Facts, learner: str) -> Facts:
    return frozenset(f for f in facts if not (isinstance(f, Named) and f.learner == learner))


# A loop meets the same few facts at every step.
_objection = lru_cache(Step.objection)


@lru_cache
def _after(step: Step, facts: Facts) -> Facts:
    facts = step.after(facts)
    # A run cannot tell why a learner is asked again, and stores both.
    return after_failure(facts) if step.learners else facts


@dataclass(frozen=True)
class OpenDecision:
    """A named learner's decision that has not been taught yet."""

    decision: Decision
    index: int
    """Its place among the trial's decisions."""
    measured_before: dict[str, float]
    location: str
    """That of the node that asked for it."""


@dataclass
class Ledger:
    """What the pass under way has done."""

    executes: frozenset[str] = frozenset()
    """The learners whose decisions count as tried only once an EXECUTE step has begun.

    A task's one unnamed learner is "".
    """
    facts: Facts = START
    tries: dict[int | Named, int] = field(default_factory=dict)
    """How often each motion was commanded for the latest decision."""
    restarts: Counter[str] = field(default_factory=Counter)
    """By a skill's path: how often in a row it was halted before it could end."""
    proposed_at: str = ""
    """The location of the node that asked for the trial's one decision, if one has."""
    open: dict[str, OpenDecision] = field(default_factory=dict)
    """By the learner's name, the latest last."""
    seen: Array | None = None
    """The observations that the latest action was chosen from."""
    returns: Array | float = 0.0
    """Each lane's sum of rewards so far."""
    steps: int = 0

    @property
    def skipped(self) -> bool:
        """Whether no device was given the latest decision."""
        return "" in self.executes and not self.tries

    def skipped_by(self, learner: str) -> bool:
        """Whether no device was given the latest decision of this learner."""
        if not learner:
            return self.skipped
        return learner in self.executes and not self._tried_for(learner)

    def count_try(self, step: Step) -> int:
        """Note that an EXECUTE step has begun, and return which try of its decision that is."""
        counts = []
        for motion in step.motions(self.facts):
            self.tries[motion] = count = self.tries.get(motion, 0) + 1
            counts.append(count)
        return min(counts) if counts else 0

    def close(self, learner: str) -> OpenDecision:
        """Forget a named learner's open decision, and return it."""
        self.facts = _without(self.facts, learner)
        for motion in self._tried_for(learner):
            del self.tries[motion]
        return self.open.pop(learner)

    def begin(self, step: Step) -> None:
        """Raise TreeError if the step would make the record false."""
        if objection := _objection(step, self.facts):
            raise TreeError(f"it {objection}")

    def end(self, step: Step) -> None:
        """The step has succeeded."""
        self.facts = _after(step, self.facts)
        if step.stage is _OBSERVE:
            self.tries.clear()
            self.seen = None

    def _tried_for(self, learner: str) -> list[Named]:
        return [each for each in self.tries if isinstance(each, Named) and each.learner == learner]
