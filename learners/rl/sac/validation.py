"""Keeping the best policy, since one that goes on learning can get worse."""

from copy import deepcopy

import numpy as np
from torch import nn

from trialtree.learners.learner import State
from trialtree.learners.rl.sac.networks import StochasticPolicy
from trialtree.learners.rl.sac.settings import SacSettings

RECENT_TRIALS = 3


class PolicyValidation(nn.Module):
    """Now and then a frozen copy of the policy, the candidate, runs trials without exploring.

    It becomes the best policy if its mean return is as high as the best's. If not, the best runs
    again and they are compared once more, so that no lucky score stands for ever.
    """

    def __init__(self, policy: StochasticPolicy, settings: SacSettings) -> None:
        super().__init__()
        self.candidate, self.best = deepcopy(policy), deepcopy(policy)
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        """Forget every score."""
        self._best_return = -np.inf
        self._passes = 0
        self._exploring_returns: list[float] = []
        self._candidate_returns: list[float] = []
        self._retest_returns: list[float] = []

    def under_test(self) -> StochasticPolicy | None:
        """The frozen policy that is to run this trial, or None if it is a trial to explore in."""
        settings = self._settings
        if self._passes < settings.exploring_trials or settings.validation_trials == 0:
            return None
        return self.best if self._enough(self._candidate_returns) else self.candidate

    def choose(self, latest: StochasticPolicy) -> StochasticPolicy:
        """The best validated policy, unless the latest has beaten it even while exploring."""
        recent = self._exploring_returns
        return self.best if recent and np.mean(recent) <= self._best_return else latest

    def record(self, returns: list[float], latest: StochasticPolicy) -> None:
        """Take in the returns of one trial in each lane."""
        tested = self.under_test()
        if tested is None:
            kept = max(RECENT_TRIALS, len(returns))
            self._exploring_returns = (self._exploring_returns + returns)[-kept:]
            self._passes += 1
            self.candidate.load_state_dict(latest.state_dict())
            return
        (self._retest_returns if tested is self.best else self._candidate_returns).extend(returns)
        if self._enough(self._candidate_returns):
            self._compare()

    def state(self) -> State:
        """All but the two policies, which are in the module's `state_dict`."""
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
            self.best.load_state_dict(self.candidate.state_dict())
            self._best_return = candidate_return
        elif not retested:
            return
        self._passes, self._candidate_returns, self._retest_returns = 0, [], []
