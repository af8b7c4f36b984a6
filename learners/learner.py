"""The learner interfaces: `Proposer` for one decision a trial, and `Actor` for many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Flag, auto
from functools import singledispatch
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.problem import Problem

State = dict[str, NDArray[Any]]
"""A checkpoint: arrays by name, with no NaN and no positive infinity."""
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
    """The base of every learner. It has no loop of its own: the tree calls it.

    Subclass `Proposer` or `Actor`, and write that class's two methods, `state` and `restore`. Draw
    random numbers from `self.rng` alone, so that a resumed run equals an unbroken one.

    Args:
        problem: What it may choose, and what it is told of each trial.
        settings: An instance of its `Settings`.
        rng: For its initial state, such as a network's weights.
    """

    Settings: ClassVar[type[Config]] = Config
    """What users can set under `learner`."""
    TAKES: ClassVar[Takes] = Takes.ANYTHING
    """`check` refuses a task that needs more than this. By default none is refused."""

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        self.problem = problem
        self.settings = settings
        self.rng = rng
        """Replaced before each trial from the seed and the trial's number, so it is not state."""

    @property
    def trained(self) -> bool:
        """False while its policy is as it was made whatever it has seen, as during a warm-up."""
        return True

    def begin_trial(self, rng: np.random.Generator) -> None:
        """Start a trial in every lane. An override drops what it kept of unfinished trials."""
        self.rng = rng

    def needs(self) -> tuple[str, ...]:
        """The measurements that it reads, beside reward and success."""
        return ()

    def opinion(self) -> Mapping[str, Array]:
        """Columns that the viewer shows beside its last decision, by heading.

        Each has a number for each parameter, such as its best point, or for each option.
        """
        return {}

    @abstractmethod
    def state(self) -> State:
        """Its checkpoint: all that it needs to carry on exactly as if it had never stopped."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""

    def transfer(self, state: State) -> None:
        """Load a checkpoint as prior knowledge, from a world that may differ from this one."""
        self.restore(state)


class Proposer(Learner):
    """An episodic learner: it makes one decision a trial. Write `propose` and `update`."""

    @abstractmethod
    def propose(self, context: Array, explore: bool) -> Array:
        """Choose the parameters of a trial.

        Args:
            context: A point of `problem.context`, of shape (C,). It is empty if the task has none.
            explore: True while learning. False asks for its best guess.

        Returns:
            A point of `problem.space`, of shape (D,), that `problem.allows`.
        """

    @abstractmethod
    def update(self, trial: Trial) -> None:
        """Learn from a completed trial, which need not be one that it proposed.

        `problem.space.point(trial.parameters)` is its point, and likewise for the context.
        """

    def expectation(self, point: Array, context: Array) -> Mapping[str, tuple[float, float, float]]:
        """What it expects of the point that it has just proposed, for the viewer.

        It must change nothing, and draw no random numbers.

        Returns:
            Under a measurement's name, or "reward" or "success": the expected value, and the ends
            of a 95% interval, which may be NaN.
        """
        return {}

    def update_lost(self, trial: Trial) -> None:
        """Learn from a trial that was unobserved or refused. It has parameters, but no outcome."""


@singledispatch
def teach(learner: Learner, trial: Trial) -> None:
    """Give a proposer a stored trial, in the same way during a run and when it is resumed."""
    if not (isinstance(learner, Proposer) and trial.parameters):
        return
    if trial.status is TrialStatus.COMPLETED:
        learner.update(trial)
    elif trial.status in (TrialStatus.UNOBSERVED, TrialStatus.REFUSED):
        learner.update_lost(trial)


class Predictor(Proposer):
    """A proposer that predicts the probability of success, which reports draw."""

    @abstractmethod
    def success_probabilities(self, points: Array, context: Array) -> Array:
        """The probability of success, of shape (N,), for points (N, D) in one context (C,)."""

    def expectation(self, point: Array, context: Array) -> Mapping[str, tuple[float, float, float]]:
        probability = self.success_probabilities(point[None], context).item()
        return {"success": (probability, np.nan, np.nan)}


@dataclass
class Transitions:
    """One step, with a row for each lane that took it."""

    lanes: NDArray[np.intp]
    """(N,): the lane of each row."""
    observations: NDArray[Any]
    actions: Array
    """(N, D): as they were commanded, so within the bounds."""
    rewards: Array
    """(N,)."""
    next_observations: NDArray[Any]
    terminated: Flags
    """(N,): a terminal state was reached, so no value is bootstrapped from it."""
    truncated: Flags
    """(N,): the trial was cut short in a state that is not terminal, as by a time limit."""
    labels: Flags | None = None
    """Which actions were unnecessary before the step, where a teacher says so."""
    next_labels: Flags | None = None
    """The same after the step."""
    feedback: Array | None = None
    """(N,): the part of each reward that a trainer gave, where the task tells it apart."""

    def split_rewards(self) -> tuple[Array, Array]:
        """The rewards without the trainer's feedback, and that feedback, which is 0 for none."""
        feedback = np.zeros(len(self.rewards)) if self.feedback is None else self.feedback
        return self.rewards - feedback, feedback


class Actor(Learner):
    """A reinforcement learner: it decides at every step, for all lanes at once.

    Write `act` and `observe`. On a real rig both run inside the control loop, so give
    whatever is slow to `schedule`.
    """

    _postponed: list[Callable[[], object]] | None = None

    @abstractmethod
    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        """Choose an action in each lane.

        Args:
            observations: One of `problem.observations` for each lane, along the first axis.
            explore: True while learning. False asks for its best policy.

        Returns:
            Points of `problem.space`, of shape (lanes, D).
        """

    @abstractmethod
    def observe(self, transitions: Transitions) -> None:
        """Learn from one step."""

    def schedule(self, update: Callable[[], object]) -> None:
        """Make an update: at once in simulation, and on a real rig when the trial has ended.

        Call this from `observe`, so that gradient steps never hold up a moving robot. Updates are
        made in the order of the calls.
        """
        if self._postponed is None:
            update()
        else:
            self._postponed.append(update)

    @contextmanager
    def postponing_updates(self) -> Iterator[None]:
        """Hold back what is scheduled during the block, and do it afterwards, unless that raised.

        A real run wraps each trial in this.
        """
        updates: list[Callable[[], object]] = []
        self._postponed = updates
        try:
            yield
        finally:
            self._postponed = None
        for update in updates:
            update()


class Appraiser(Actor):
    """An actor for discrete actions that estimates the value of each."""

    last_appraisal: Mapping[str, Array] = {}
    """Its estimates in the last step, by heading: (lanes, actions), or only the first lane's."""

    def opinion(self) -> Mapping[str, Array]:
        return {heading: np.atleast_2d(rows)[0] for heading, rows in self.last_appraisal.items()}

    @abstractmethod
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, Array | None]:
        """Estimate every action in each of N observations.

        Returns:
            The action values, of shape (N, actions). Then, in the same shape, the probability that
            each action is unnecessary, or None if it does not learn action elimination.
        """
