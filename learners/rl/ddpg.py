"""Deep deterministic policy gradient (Lillicrap et al. 2016)."""

import numpy as np

from trialtree.learners.learner import State
from trialtree.learners.problem import Problem
from trialtree.learners.rl.controller import Floats, Layers, named
from trialtree.learners.rl.mlp import Adam, Network
from trialtree.learners.rl.off_policy import Batch, OffPolicy, OffPolicySettings


class DdpgSettings(OffPolicySettings):
    actor: Layers = (400, 300)
    critic: Layers = (200, 200)


class Ddpg(OffPolicy):
    """Deep deterministic policy gradient, with the bicycle paper's settings."""

    Settings = DdpgSettings

    def __init__(self, problem: Problem, settings: DdpgSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        sees, does = len(self.sees), len(self.does)
        actor, critic = (sees, *settings.actor, does), (sees + does, *settings.critic, 1)
        self.actor, self.target_actor = Network(actor, rng), Network(actor, rng)
        self.critic, self.target_critic = Network(critic, rng), Network(critic, rng)
        self.target_actor.follow(self.actor, 1)
        self.target_critic.follow(self.critic, 1)
        self._actor_adam = Adam(self.actor.weights, settings.learning_rate)
        self._critic_adam = Adam(self.critic.weights, settings.learning_rate)

    def policy(self, seen: Floats) -> Floats:
        return np.tanh(self.actor(seen))

    def update(self, batch: Batch) -> None:
        seen, actions, rewards, after, discounts = batch
        later = self.target_critic(np.hstack([after, np.tanh(self.target_actor(after))]))
        errors = self.critic(np.hstack([seen, actions])) - (rewards + discounts * later)
        self.critic.backward(errors * np.float32(2 / len(seen)))  # The paper's equation 19.
        self._critic_adam.step(self.critic.gradient)

        chosen = self.policy(seen)
        values = self.critic(np.hstack([seen, chosen]))
        slopes = self.critic.backward(np.full_like(values, -1 / len(seen)), into_gradient=False)
        self.actor.backward(slopes[:, seen.shape[1] :] * (1 - chosen * chosen))  # Equation 20.
        self._actor_adam.step(self.actor.gradient)

        self.target_actor.follow(self.actor, self.settings.target_rate)
        self.target_critic.follow(self.critic, self.settings.target_rate)

    def arrays(self) -> State:
        return {
            **named("actor", self._actor_adam.arrays()),
            **named("critic", self._critic_adam.arrays()),
            "target_actor": self.target_actor.weights,
            "target_critic": self.target_critic.weights,
        }
