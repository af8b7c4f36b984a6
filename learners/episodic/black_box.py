"""What the bridges to black-box optimisers share: a history of points and rewards."""

from abc import abstractmethod

import numpy as np

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.learner import Proposer, State
from trialtree.learners.problem import Problem

LOST = -np.inf
"""The reward of a trial that was lost, which ranks it below all others."""


class BlackBox(Proposer):
    """Tries the starts, and then asks an optimiser. A subclass writes `ask` and `best`.

    Its state is its history alone, since a library's own objects could be saved only by pickling.
    """

    starts: Array
    """(count, D): the points to try first."""
    points: Array
    """(trials, D): every trial of this world."""
    rewards: Array
    """(trials,)."""

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        self._begin(problem.starts)

    @abstractmethod
    def ask(self) -> Array:
        """The next allowed point to try. At least one trial has been completed."""

    @abstractmethod
    def best(self) -> Array:
        """Its best guess. At least one trial has been completed."""

    def propose(self, context: Array, explore: bool) -> Array:
        done, seen = len(self.rewards), (self.rewards > LOST).any()
        if not explore:
            return self.problem.near(self.best() if seen else self.starts[0], self.rng)
        if done < len(self.starts):
            return self.problem.near(self.starts[done], self.rng)
        return self.ask() if seen else self.problem.widen(self.starts[0], done, self.rng)

    def update(self, trial: Trial) -> None:
        assert trial.reward is not None
        self._add(trial, trial.reward)

    def update_lost(self, trial: Trial) -> None:
        self._add(trial, LOST)

    def state(self) -> State:
        return {"starts": self.starts, "points": self.points, "rewards": self.rewards}

    def restore(self, state: State) -> None:
        self.starts, self.points, self.rewards = state["starts"], state["points"], state["rewards"]

    def transfer(self, state: State) -> None:
        """Start again from the old world's best trial. Its rewards may not hold in this one."""
        self.restore(state)
        seen = (self.rewards > LOST).any()
        self._begin(self.points[[self.rewards.argmax()]] if seen else self.starts)

    def _begin(self, starts: Array) -> None:
        self.restore({"starts": starts, "points": starts[:0], "rewards": np.empty(0)})

    def _add(self, trial: Trial, reward: float) -> None:
        self.points = np.vstack([self.points, self.problem.space.point(trial.parameters)])
        self.rewards = np.append(self.rewards, reward)
