"""Deep deterministic policy gradient (Lillicrap et al. 2016).

Equations are numbered as in the bicycle paper.
"""

import numpy as np

from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch, Floats, Layers, prefixed
from trialtree.learners.rl.mlp import Adam, Mlp
from trialtree.learners.rl.off_policy import OffPolicy, OffPolicySettings


class DdpgSettings(OffPolicySettings):
    """The defaults are the bicycle paper's."""

    actor: Layers = (400, 300)
    """The widths of the actor's hidden layers."""
    critic: Layers = (200, 200)
    """The widths of the critic's hidden layers."""


class Ddpg(OffPolicy, Exportable):
    """Deep deterministic policy gradient, with the bicycle paper's settings."""

    Settings = DdpgSettings

    def __init__(self, problem: Problem, settings: DdpgSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        observations, actions = len(self.observation_space), len(self.action_space)
        actor_sizes = (observations, *settings.actor, actions)
        critic_sizes = (observations + actions, *settings.critic, 1)
        self.actor, self.critic = Mlp(actor_sizes, rng), Mlp(critic_sizes, rng)
        self.target_actor, self.target_critic = self.actor.copy(), self.critic.copy()
        self._actor_adam = Adam(self.actor.weights, settings.learning_rate)
        self._critic_adam = Adam(self.critic.weights, settings.learning_rate)
        self.keep_best_of(self.actor)

    def mean_actions(self, network: Mlp, observations: Floats) -> Floats:
        return np.tanh(network(observations))

    def graph(self, observations: Symbol) -> Symbol:
        outputs = self.output_graph(observations)
        return outputs.then("Tanh").denormalised(self.action_space)

    def update(self, batch: Batch) -> None:
        observations, actions, rewards, next_observations, discounts = batch
        count, inputs = observations.shape

        # The critic descends the mean squared TD error (equation 19).
        next_actions = self.mean_actions(self.target_actor, next_observations)
        next_values = self.target_critic(np.concatenate([next_observations, next_actions], axis=1))
        targets = rewards + discounts * next_values
        pairs = np.concatenate([observations, actions], axis=1)
        td_errors = self.critic(pairs) - targets
        self.critic.backward(self.loss_gradient(td_errors))
        self._critic_adam.step(self.critic.gradient)
        self.target_critic.soft_update(self.critic, self.settings.target_rate)

        # The actor ascends Q(s, μ(s)), through the critic and its own tanh (equation 20).
        chosen = pairs[:, inputs:] = self.mean_actions(self.actor, observations)
        values = self.critic(pairs)
        gradient = self.critic.input_gradient(np.full_like(values, -1 / count))[:, inputs:]
        self.actor.backward(gradient * (1 - chosen * chosen))
        self._actor_adam.step(self.actor.gradient)
        self.target_actor.soft_update(self.actor, self.settings.target_rate)

    def arrays(self) -> State:
        return {
            **prefixed("actor", self._actor_adam.arrays()),
            **prefixed("critic", self._critic_adam.arrays()),
            "target_actor": self.target_actor.weights,
            "target_critic": self.target_critic.weights,
        }
