"""The two ways in which a tree calls a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.problem import Problem

State = dict[str, NDArray[Any]]
Flags = NDArray[np.bool_]


class Takes(Flag):
    """What a learner makes use of. Combine them with `|`."""

    CONTEXT = auto()
    """Its choice depends on what is given before the trial, such as the goal's place."""
    INTEGERS = auto()
    """Parameters that are whole numbers."""
    CATEGORIES = auto()
    """Parameters that are one of several unordered options."""
    CONSTRAINTS = auto()
    """Limits on measurements, which are known only after a trial."""
    SUCCESS = auto()
    """One bit for each trial. That is all of the reward only where the reward is the success."""
    REWARD = auto()
    """The reward itself, wherever it came from."""
    MEASUREMENTS = auto()
    """The measurements from which the problem's objective works out the reward."""
    ANYTHING = CONTEXT | INTEGERS | CATEGORIES | CONSTRAINTS | SUCCESS | REWARD | MEASUREMENTS


class Learner(ABC):
    """A service that the tree calls. The tree owns the loop."""

    Settings: ClassVar[type[Config]] = Config
    TAKES: ClassVar[Takes] = Takes.ANYTHING
    """`check` refuses a task of which this leaves a part unused. By default none is refused."""

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        self.problem = problem
        self.settings = settings
        self.rng = rng
        """Replaced before each trial from the seed and the trial's number, so it is not state."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        """Start a trial in every lane. What it held of trials that were lost must go."""
        self.rng = rng

    def needs(self) -> tuple[str, ...]:
        """The measurements that it reads, beside reward and success."""
        return ()

    def opinion(self) -> Mapping[str, Array]:
        """For the viewer, on its last decision: a number for each parameter, or for each option."""
        return {}

    @abstractmethod
    def state(self) -> State:
        """All that it needs to carry on exactly as if it had never stopped."""

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def transfer(self, state: State) -> None:
        """Start from what was learned in a world that may differ from this one."""
        self.restore(state)


class Proposer(Learner):
    """Makes one decision a trial."""

    @abstractmethod
    def propose(self, context: Array, explore: bool) -> Array:
        """The next parameters, or without `explore` its best."""

    @abstractmethod
    def update(self, trial: Trial) -> None:
        """Learn from a completed trial, which need not be the last one proposed."""

    def update_lost(self, trial: Trial) -> None:
        """Learn from a trial that was unobserved or refused. It has parameters, but no outcome."""


def teach(learner: Learner, trial: Trial) -> None:
    """Give a proposer a stored trial, in the same way during a run and when it is resumed."""
    if not (isinstance(learner, Proposer) and trial.parameters):
        return
    if trial.status is TrialStatus.COMPLETED:
        learner.update(trial)
    elif trial.status in (TrialStatus.UNOBSERVED, TrialStatus.REFUSED):
        learner.update_lost(trial)


class Predictor(Proposer):
    """A proposer that can say how likely any parameters are to succeed. Reports draw this."""

    @abstractmethod
    def chances(self, points: Array, context: Array) -> Array:
        """For each row of parameters, the chance of success in this context."""


@dataclass(frozen=True)
class Transitions:
    """One step, with a row for each lane that took it."""

    lanes: NDArray[np.intp]
    observations: NDArray[Any]
    actions: Array
    rewards: Array
    next_observations: NDArray[Any]
    terminated: Flags
    """The trial reached an end, beyond which nothing has value."""
    truncated: Flags
    """The trial was only cut short, by a time limit say."""
    labels: Flags | None = None
    """Which actions were unnecessary before the step, where a teacher says so."""
    next_labels: Flags | None = None


class Actor(Learner):
    """Makes many decisions a trial, for all lanes at once."""

    @abstractmethod
    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        """A row of actions for each row of observations."""

    @abstractmethod
    def observe(self, transitions: Transitions) -> None: ...


class Appraiser(Actor):
    """An actor that chooses among a few actions, and can say what it makes of each."""

    thoughts: Mapping[str, Array] = {}
    """Of the first row that it last acted on."""

    def opinion(self) -> Mapping[str, Array]:
        return self.thoughts

    @abstractmethod
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, Array | None]:
        """Each action's value and, if it learns that, how unnecessary it is from 0 to 1."""
