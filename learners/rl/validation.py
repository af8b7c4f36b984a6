"""Keeping the best policy, since one that goes on learning can get worse."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from trialtree.core.config import Config
from trialtree.learners.learner import State

Policy = TypeVar("Policy")
RECENT_TRIALS = 3


class ValidationSettings(Config):
    """How often a learner tests its policy without exploring."""

    exploring_trials: PositiveInt = 20
    """Trials in each lane between validations."""
    validation_trials: NonNegativeInt = 5
    """Trials that judge a frozen policy. With 0, the latest policy is always used."""


class PolicyValidation(Generic[Policy]):
    """Now and then a frozen copy of the policy, the candidate, runs trials without exploring.

    It becomes the best policy if its mean return is as high as the best's. If not, the best runs
    again and they are compared once more, so that no lucky score stands for ever.

    Args:
        candidate: A copy of the learner's policy, which the learner stores in its checkpoint.
        best: Another such copy.
        overwrite: Sets the weights of its first argument to those of its second.
        settings: How often and how long to validate.
    """

    def __init__(
        self,
        candidate: Policy,
        best: Policy,
        overwrite: Callable[[Policy, Policy], object],
        settings: ValidationSettings,
    ) -> None:
        self.candidate, self.best = candidate, best
        self._overwrite, self._settings = overwrite, settings
        self.reset()

    def reset(self) -> None:
        """Forget every score."""
        self._best_return = -np.inf
        self._passes = 0
        self._exploring_returns: list[float] = []
        self._candidate_returns: list[float] = []
        self._retest_returns: list[float] = []

    def under_test(self) -> Policy | None:
        """The frozen policy that is to run this trial, or None if it is a trial to explore in."""
        settings = self._settings
        if self._passes < settings.exploring_trials or settings.validation_trials == 0:
            return None
        return self.best if self._enough(self._candidate_returns) else self.candidate

    def choose(self, latest: Policy) -> Policy:
        """The best validated policy, unless the latest has beaten it even while exploring."""
        recent = self._exploring_returns
        return self.best if recent and np.mean(recent) <= self._best_return else latest

    def record(self, returns: list[float], latest: Policy) -> None:
        """Take in the returns of one trial in each lane."""
        tested = self.under_test()
        if tested is None:
            kept = max(RECENT_TRIALS, len(returns))
            self._exploring_returns = (self._exploring_returns + returns)[-kept:]
            self._passes += 1
            self._overwrite(self.candidate, latest)
            return
        (self._retest_returns if tested is self.best else self._candidate_returns).extend(returns)
        if self._enough(self._candidate_returns):
            self._compare()

    def state(self) -> State:
        """All but the two policies."""
        return {
            "best_return": np.array(self._best_return),
            "passes": np.array(self._passes),
            "exploring_returns": np.array(self._exploring_returns),
            "candidate_returns": np.array(self._candidate_returns),
            "retest_returns": np.array(self._retest_returns),
        }

    def restore(self, state: State) -> None:
        """Take back what `state` gave."""
        self._best_return = float(state["best_return"])
        self._passes = int(state["passes"])
        self._exploring_returns = state["exploring_returns"].tolist()
        self._candidate_returns = state["candidate_returns"].tolist()
        self._retest_returns = state["retest_returns"].tolist()

    def _enough(self, returns: list[float]) -> bool:
        return len(returns) >= self._settings.validation_trials

    def _compare(self) -> None:
        retested = self._enough(self._retest_returns)
        if retested:
            self._best_return = float(np.mean(self._retest_returns))
        candidate_return = float(np.mean(self._candidate_returns))
        if candidate_return >= self._best_return:
            self._overwrite(self.best, self.candidate)
            self._best_return = candidate_return
        elif not retested:
            return
        self._passes, self._candidate_returns, self._retest_returns = 0, [], []
