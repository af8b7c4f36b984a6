"""Q-learning with normalised advantage functions (Gu et al. 2016)."""

import numpy as np

from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch, Floats, Layers
from trialtree.learners.rl.mlp import Adam, Mlp
from trialtree.learners.rl.off_policy import OffPolicy, OffPolicySettings

MAX_LOG_DIAGONAL = 10.0


class NafSettings(OffPolicySettings):
    """The defaults are those of DDPG in the bicycle paper."""

    hidden: Layers = (200, 200)
    """The widths of the hidden layers."""


class Naf(OffPolicy, Exportable):
    """Normalised advantage functions: Q = V − ½ |Lᵀ(a − μ)|², whose best action is μ."""

    Settings = NafSettings

    def __init__(self, problem: Problem, settings: NafSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        actions = len(self.action_space)
        self._triangle = np.tril_indices(actions)
        # The outputs are V, then μ before its tanh, then L with the logarithm of its diagonal.
        self._mean_outputs, self._lower_outputs = slice(1, 1 + actions), slice(1 + actions, None)
        outputs = 1 + actions + len(self._triangle[0])
        sizes = (len(self.observation_space), *settings.hidden, outputs)
        self.network = Mlp(sizes, rng)
        self.target = self.network.copy()
        self.keep_best_of(self.network)
        self._adam = Adam(self.network.weights, settings.learning_rate)

    def mean_actions(self, network: Mlp, observations: Floats) -> Floats:
        return np.tanh(network(observations)[:, self._mean_outputs])

    def graph(self, observations: Symbol) -> Symbol:
        outputs = self.output_graph(observations)
        means = outputs.columns(self._mean_outputs.start, self._mean_outputs.stop)
        return means.then("Tanh").denormalised(self.action_space)

    def update(self, batch: Batch) -> None:
        observations, actions, rewards, next_observations, discounts = batch
        rows, columns = self._triangle
        on_diagonal = rows == columns

        outputs = self.network(observations)
        mean = np.tanh(outputs[:, self._mean_outputs])
        entries = outputs[:, self._lower_outputs]
        entries = np.where(on_diagonal, np.exp(np.minimum(entries, MAX_LOG_DIAGONAL)), entries)
        lower = np.zeros((*mean.shape, mean.shape[1]), np.float32)
        lower[:, rows, columns] = entries
        offsets = actions - mean
        whitened = np.einsum("bij,bi->bj", lower, offsets)  # Lᵀ(a − μ)
        q_values = outputs[:, :1] - (whitened * whitened).sum(axis=1, keepdims=True) / 2
        td_errors = q_values - (rewards + discounts * self.target(next_observations)[:, :1])

        # The gradient of Q with respect to each kind of output.
        value_gradient = np.ones_like(q_values)
        mean_gradient = np.einsum("bij,bj->bi", lower, whitened) * (1 - mean * mean)
        lower_gradient = -offsets[:, rows] * whitened[:, columns]
        lower_gradient *= np.where(on_diagonal, entries, 1)
        q_gradient = np.hstack([value_gradient, mean_gradient, lower_gradient])
        self.network.backward(q_gradient * self.loss_gradient(td_errors))
        self._adam.step(self.network.gradient)
        self.target.soft_update(self.network, self.settings.target_rate)

    def arrays(self) -> State:
        return self._adam.arrays() | {"target": self.target.weights}
