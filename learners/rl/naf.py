"""Q-learning with normalised advantage functions (Gu et al. 2016)."""

import numpy as np

from trialtree.learners.learner import State
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Floats, Layers
from trialtree.learners.rl.mlp import Adam, Network
from trialtree.learners.rl.off_policy import Batch, OffPolicy, OffPolicySettings

MAX_LOG = 10.0


class NafSettings(OffPolicySettings):
    hidden: Layers = (200, 200)


class Naf(OffPolicy):
    """Normalised advantage functions: Q = V − ½ |Lᵀ(a − μ)|², whose best action is μ."""

    Settings = NafSettings

    def __init__(self, problem: Problem, settings: NafSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        self._rows, self._across = np.tril_indices(len(self.does))
        # Its outputs are V, then μ before its tanh, then L with the logarithm of its diagonal.
        self._mean, self._lower = slice(1, 1 + len(self.does)), slice(1 + len(self.does), None)
        sizes = (len(self.sees), *settings.hidden, 1 + len(self.does) + len(self._rows))
        self.network, self.target = Network(sizes, rng), Network(sizes, rng)
        self.target.follow(self.network, 1)
        self._adam = Adam(self.network.weights, settings.learning_rate)

    def policy(self, seen: Floats) -> Floats:
        return np.tanh(self.network(seen)[:, self._mean])

    def update(self, batch: Batch) -> None:
        seen, actions, rewards, after, discounts = batch
        outputs, diagonal = self.network(seen), self._rows == self._across
        mean, entries = np.tanh(outputs[:, self._mean]), outputs[:, self._lower]
        entries = np.where(diagonal, np.exp(np.minimum(entries, MAX_LOG)), entries)
        lower = np.zeros((*mean.shape, mean.shape[1]), np.float32)
        lower[:, self._rows, self._across] = entries
        apart = actions - mean
        stretched = np.einsum("bij,bi->bj", lower, apart)
        values = outputs[:, :1] - (stretched * stretched).sum(axis=1, keepdims=True) / 2
        errors = values - (rewards + discounts * self.target(after)[:, :1])

        by_mean = np.einsum("bij,bj->bi", lower, stretched) * (1 - mean * mean)
        by_lower = (
            -apart[:, self._rows] * stretched[:, self._across] * np.where(diagonal, entries, 1)
        )
        slopes = np.hstack([np.ones_like(values), by_mean, by_lower])
        self.network.backward(slopes * errors * np.float32(2 / len(seen)))
        self._adam.step(self.network.gradient)
        self.target.follow(self.network, self.settings.target_rate)

    def arrays(self) -> State:
        return self._adam.arrays() | {"target": self.target.weights}
