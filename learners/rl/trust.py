"""Learning how far a trainer's approval tells a right action from a wrong one.

A trainer approves of a right action with one probability, and of a wrong one with another (Dawid
and Skene 1979). Both have a posterior on a grid, which uncertain outcomes can update too.
"""

from abc import abstractmethod

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.learner import Appraiser

_RATES = np.linspace(0.02, 0.98, 13)
IF_RIGHT, IF_WRONG = (grid.ravel() for grid in np.meshgrid(_RATES, _RATES))
"""The probability of approval after a right action and after a wrong one, at each grid point."""
LOG_PRIOR = IF_RIGHT - IF_WRONG - 8 * np.abs(IF_RIGHT + IF_WRONG - 1)
"""Trainers tend to be honest, and to err about as often either way."""


class TrainerModel:
    """The posterior over one trainer's two rates of approval."""

    def __init__(self) -> None:
        self.log_likelihood: Array = np.zeros_like(LOG_PRIOR)
        """Of all that it has been told, at each grid point. This is its whole state."""

    def update(self, approved: np.ndarray, right: Array) -> None:
        """Learn from N reactions: whether each approved, and the probability that it should have.

        `right` must not itself rest on that reaction.
        """
        approval = np.outer(right, IF_RIGHT) + np.outer(1 - right, IF_WRONG)
        likelihood = np.where(approved[:, None], approval, 1 - approval)
        self.log_likelihood = self.log_likelihood + np.log(likelihood).sum(axis=0)

    @property
    def trust(self) -> float:
        """Youden's J: 1 for a trainer who is always right, 0 for chance, and −1 for a contrary."""
        if_right, if_wrong = self._rates()
        return if_right - if_wrong

    def evidence(self, feedback: Array) -> Array:
        """The log-likelihood ratio that each action was right, by its feedback: 0 for none."""
        if_right, if_wrong = self._rates()
        ratios = np.log([1, if_right / if_wrong, (1 - if_right) / (1 - if_wrong)])
        return np.asarray(ratios[np.sign(feedback).astype(int)])

    @property
    def probability_honest(self) -> float:
        """The probability that approval is likelier after a right action than after a wrong one."""
        return float(self._posterior() @ (IF_RIGHT > IF_WRONG))

    def _rates(self) -> tuple[float, float]:
        posterior = self._posterior()
        return float(posterior @ IF_RIGHT), float(posterior @ IF_WRONG)

    def _posterior(self) -> Array:
        log_posterior = LOG_PRIOR + self.log_likelihood
        weights = np.exp(log_posterior - log_posterior.max())
        return np.asarray(weights / weights.sum())


class Coached(Appraiser):
    """An appraiser that takes `Transitions.feedback` apart from the rest of the reward."""

    @property
    @abstractmethod
    def trust(self) -> float:
        """How far it trusts the trainer, from −1 (it does the opposite) through 0 to 1."""
