"""Keeping the best policy, since one that goes on learning can get worse."""

from copy import deepcopy

import numpy as np
from torch import nn

from trialtree.learners.learner import State
from trialtree.learners.rl.sac.networks import StochasticPolicy
from trialtree.learners.rl.sac.settings import SacSettings

RECENT_TRIALS = 3


class PolicyValidation(nn.Module):
    """Now and then a frozen copy of the policy, the candidate, runs trials without exploring."""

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

    @property
    def under_way(self) -> bool:
        """Whether the candidate is to act."""
        due = self._passes >= self._settings.exploring_trials
        return due and self._settings.validation_trials > 0

    def choose(self, latest: StochasticPolicy) -> StochasticPolicy:
        """The best validated policy, unless the latest has beaten it even while exploring."""
        recent = self._exploring_returns
        return self.best if recent and np.mean(recent) <= self._best_return else latest

    def record(self, returns: list[float], latest: StochasticPolicy) -> None:
        """Take in the returns of one trial in each lane."""
        if self.under_way:
            self._candidate_returns += returns
            if len(self._candidate_returns) >= self._settings.validation_trials:
                self._judge()
            return
        kept = max(RECENT_TRIALS, len(returns))
        self._exploring_returns = (self._exploring_returns + returns)[-kept:]
        self._passes += 1
        if self.under_way:
            self.candidate.load_state_dict(latest.state_dict())

    def state(self) -> State:
        """All but the two policies, which are in the module's `state_dict`."""
        return {
            "best_return": np.array(self._best_return),
            "passes": np.array(self._passes),
            "exploring_returns": np.array(self._exploring_returns),
            "candidate_returns": np.array(self._candidate_returns),
        }

    def restore(self, state: State) -> None:
        """Take back what `state` gave."""
        self._best_return = float(state["best_return"])
        self._passes = int(state["passes"])
        self._exploring_returns = state["exploring_returns"].tolist()
        self._candidate_returns = state["candidate_returns"].tolist()

    def _judge(self) -> None:
        returns = np.array(self._candidate_returns)
        # The newer policy gets the benefit of the doubt, or one lucky score would stand for ever.
        standard_error = returns.std() / np.sqrt(max(len(returns) - 1, 1))
        if returns.mean() + standard_error >= self._best_return:
            self.best.load_state_dict(self.candidate.state_dict())
            self._best_return = max(self._best_return, float(returns.mean()))
        self._passes, self._candidate_returns = 0, []
