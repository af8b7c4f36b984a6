"""Running statistics, which scale what the networks see."""

import math

import numpy as np

from trialtree.learners.graph import Symbol
from trialtree.learners.learner import State
from trialtree.learners.rl.common import Floats

MAX_STANDARD_SCORE = 5.0
VARIANCE_FLOOR = 1e-8


class RunningMoments:
    """The mean and variance of all rows so far (Chan et al. 1979)."""

    def __init__(self, size: int) -> None:
        self.count, self.mean, self.variance = np.zeros(()), np.zeros(size), np.zeros(size)

    def add(self, rows: np.ndarray) -> None:
        """Take in rows of shape (count, size)."""
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(axis=0) - self.mean
        self.mean += share * shift
        self.variance += share * (rows.var(axis=0) + (1 - share) * shift**2 - self.variance)

    def standardise(self, rows: np.ndarray) -> Floats:
        """Standard scores, clipped, in single precision."""
        scores = (rows - self.mean) / np.sqrt(self.variance + VARIANCE_FLOOR)
        return np.asarray(scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE), np.float32)

    def graph(self, rows: Symbol) -> Symbol:
        """`standardise` as a graph."""
        scores: Symbol = (rows - self.mean) / np.sqrt(self.variance + VARIANCE_FLOOR)
        return scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)

    def root_mean_square(self) -> float:
        """Of the first column."""
        return math.sqrt(self.mean[0] ** 2 + self.variance[0])

    def arrays(self) -> State:
        """Its state, not copied."""
        return {"count": self.count, "mean": self.mean, "variance": self.variance}
