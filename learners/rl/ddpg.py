"""Deep deterministic policy gradient (Lillicrap et al. 2016).

Equations are numbered as in the bicycle paper.
"""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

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
    actor_learning_rate: PositiveFloat | None = None
    """Without it, the actor has the critic's `learning_rate`."""
    action_penalty: NonNegativeFloat = 0.0
    """The weight, in the actor's loss, of its squared outputs before the tanh. It keeps an action
    whose effect the critic cannot yet tell from drifting to a bound, where it has no gradient."""


class Ddpg(OffPolicy, Exportable):
    """Deep deterministic policy gradient, with the bicycle paper's settings."""

    Settings = DdpgSettings
    settings: DdpgSettings

    def __init__(self, problem: Problem, settings: DdpgSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        observations, actions = len(self.observation_space), len(self.action_space)
        actor_sizes = (observations, *settings.actor, actions)
        critic_sizes = (observations + actions, *settings.critic, 1)
        self.actor, self.critic = Mlp(actor_sizes, rng), Mlp(critic_sizes, rng)
        self.target_actor, self.target_critic = self.actor.copy(), self.critic.copy()
        actor_rate = settings.actor_learning_rate or settings.learning_rate
        self._actor_adam = Adam(self.actor.weights, actor_rate)
        self._critic_adam = Adam(self.critic.weights, settings.learning_rate)
        self.keep_best_of(self.actor)

    def mean_actions(self, network: Mlp, observations: Floats) -> Floats:
        return np.tanh(network(observations))

    def graph(self, observations: Symbol) -> Symbol:
        outputs = self.kept.graph(observations.normalised(self.observation_space))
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
        self.critic.backward(td_errors * np.float32(2 / count))
        self._critic_adam.step(self.critic.gradient)
        self.target_critic.soft_update(self.critic, self.settings.target_rate)
        self.losses.add("Critic's loss", float(np.vdot(td_errors, td_errors)) / count)

        # The actor ascends Q(s, μ(s)), through the critic and its own tanh (equation 20).
        outputs = self.actor(observations)
        chosen = pairs[:, inputs:] = np.tanh(outputs)
        values = self.critic(pairs)
        gradient = self.critic.input_gradient(np.full_like(values, -1 / count))[:, inputs:]
        penalty_gradient = outputs * np.float32(2 * self.settings.action_penalty / count)
        self.actor.backward(gradient * (1 - chosen * chosen) + penalty_gradient)
        self._actor_adam.step(self.actor.gradient)
        self.target_actor.soft_update(self.actor, self.settings.target_rate)

    def arrays(self) -> State:
        return {
            **prefixed("actor", self._actor_adam.arrays()),
            **prefixed("critic", self._critic_adam.arrays()),
            "target_actor": self.target_actor.weights,
            "target_critic": self.target_critic.weights,
        }
