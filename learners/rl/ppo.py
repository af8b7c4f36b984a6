"""Proximal policy optimisation with a clipped ratio (Schulman et al. 2017)."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from trialtree.core.config import Fraction
from trialtree.core.spaces import Array
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import Flags, State, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Count, Floats, Layers, prefixed
from trialtree.learners.rl.controller import NetworkController, NetworkSettings
from trialtree.learners.rl.mlp import Adam, Mlp

MAX_GRADIENT_NORM, MAX_LOG_RATIO = 0.5, 20.0


class PpoSettings(NetworkSettings):
    """The settings of proximal policy optimisation."""

    hidden: Layers = (64, 64)
    """The widths of the hidden layers, in the actor and in the critic."""
    rollout: Annotated[int, Field(ge=2, le=1_000_000)] = 4096
    """Steps, of all lanes together, between updates."""
    epochs: Count = 10
    """Passes over a rollout in an update."""
    batch: Count = 512
    learning_rate: PositiveFloat = 3e-3
    """At the start."""
    annealing: PositiveFloat = 50.0
    """After so many rollouts the learning rate is halved, after twice as many it is a third, and so
    on. Large steps that found a skill go on to lose it."""
    discount: Fraction = 0.99
    trace_decay: Fraction = 0.95
    """The λ of generalised advantage estimation."""
    clip: PositiveFloat = 0.2
    """ε: the probability ratio is clipped to 1 ± ε."""
    spread: PositiveFloat = 0.5
    """The policy's initial standard deviation, for actions from −1 to 1. It is then learned."""


class Ppo(NetworkController, Exportable):
    """Proximal policy optimisation, with a Gaussian policy."""

    Settings = PpoSettings
    settings: PpoSettings

    def __init__(self, problem: Problem, settings: PpoSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        observations, actions = len(self.observation_space), len(self.action_space)
        self.actor = Mlp((observations, *settings.hidden, actions), rng)
        self.critic = Mlp((observations, *settings.hidden, 1), rng)
        self.log_std = np.full(actions, np.log(settings.spread), np.float32)
        self.log_std_gradient = np.zeros_like(self.log_std)
        learned = self.actor.weights, self.critic.weights, self.log_std
        self._adams = [Adam(weights, settings.learning_rate) for weights in learned]
        # A row is: observation, action, next observation, reward, terminated, truncated, lane.
        self._splits = np.cumsum([observations, actions, observations, 1, 1, 1])
        self._rollout = np.zeros((settings.rollout, self._splits[-1] + 1), np.float32)
        self._size, self._rollouts = np.array(0), 0
        self._drawn = np.empty((0, actions))
        """The last actions before clipping, a row for each lane. They last for one step."""
        self.keep_best_of(self.actor)

    @property
    def trained(self) -> bool:
        return bool(self._adams[0].arrays()["steps"])

    def mean_actions(self, network: Mlp, observations: Floats) -> Floats:
        return network(observations)

    def explore(self, observations: Floats) -> Array:
        means = self.actor(observations)
        actions: Array = means + np.exp(self.log_std) * self.rng.standard_normal(means.shape)
        self._drawn = self.action_space.denormalise(actions)
        return actions

    def graph(self, observations: Symbol) -> Symbol:
        outputs = self.output_graph(observations)
        return outputs.denormalised(self.action_space)

    def learn(self, transitions: Transitions) -> None:
        if self.validation.under_test() is not None:
            return  # These actions were not drawn from the policy.
        # The policy gradient needs what was drawn, also where it was clipped to a bound.
        drawn, taken = self._drawn[transitions.lanes], transitions.actions
        actions = np.where(self.action_space.snap(drawn) == taken, drawn, taken)
        rows = np.column_stack(
            [
                self.normalise(transitions.observations),
                self.action_space.normalise(actions),
                self.normalise(transitions.next_observations),
                transitions.rewards * self.reward_scale,
                transitions.terminated,
                transitions.truncated,
                transitions.lanes,
            ]
        )[: self.settings.rollout - self._size]
        self._rollout[self._size : self._size + len(rows)] = rows
        self._size += len(rows)
        if self._size == self.settings.rollout:
            self.schedule(self._update)

    def gradients(
        self,
        observations: Floats,
        actions: Floats,
        old_log_probabilities: Floats,
        advantages: Floats,
        returns: Floats,
    ) -> None:
        """Work out the gradients of the clipped surrogate loss and of the critic's squared error.

        They are left in `actor.gradient`, `log_std_gradient` and `critic.gradient`. Each argument
        has a row for each step, and the last three are flat.
        """
        count = len(observations)
        log_probabilities, z_scores = self.log_probabilities(observations, actions)
        ratios = np.exp(np.minimum(log_probabilities - old_log_probabilities, MAX_LOG_RATIO))
        unclipped = (ratios - 1) * np.sign(advantages) < self.settings.clip
        # With respect to the log-probabilities. A clipped ratio has no gradient.
        log_gradient = (np.where(unclipped, ratios * advantages, 0) / np.float32(-count))[:, None]
        self.actor.backward(np.asarray(log_gradient * z_scores * np.exp(-self.log_std)))
        self.log_std_gradient = (log_gradient * (z_scores * z_scores - 1)).sum(axis=0)
        value_errors = self.critic(observations) - returns[:, None]
        self.critic.backward(value_errors * np.float32(2 / count))

    def log_probabilities(self, observations: Floats, actions: Floats) -> tuple[Floats, Floats]:
        """log π(a|s) up to a constant, (batch,), and the actions' z-scores, (batch, actions)."""
        z_scores = (actions - self.actor(observations)) * np.exp(-self.log_std)
        return -(z_scores * z_scores / 2 + self.log_std).sum(axis=1), z_scores

    def arrays(self) -> State:
        arrays: State = {"rollout": self._rollout, "held": self._size}
        for name, adam in zip(("actor", "critic", "spread"), self._adams, strict=True):
            arrays |= prefixed(name, adam.arrays())
        return arrays

    def state(self) -> State:
        return super().state() | {"rollouts": np.array(self._rollouts)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._rollouts = int(state.get("rollouts", 0))  # Format 1 did not count them.

    def transfer(self, state: State) -> None:
        """Keep the networks, and drop the steps and the annealing of the other world."""
        super().transfer(state)
        self._size[...] = self._rollouts = 0

    def _update(self) -> None:
        settings = self.settings
        if self._size < settings.rollout:
            return  # On a real rig, each step that found the rollout full has scheduled this.
        observations, actions, next_observations, *columns = np.split(
            self._rollout, self._splits, axis=1
        )
        rewards, terminated, truncated, lanes = (column[:, 0] for column in columns)
        values, next_values = self.critic(observations)[:, 0], self.critic(next_observations)[:, 0]
        td_errors = rewards + settings.discount * (1 - terminated) * next_values - values
        ended = np.logical_or(terminated, truncated)
        decay = settings.discount * settings.trace_decay
        advantages = generalised_advantages(td_errors, lanes.astype(int), ended, decay)
        standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        old_log_probabilities, _ = self.log_probabilities(observations, actions)
        data = observations, actions, old_log_probabilities, standardised, advantages + values
        minibatches = max(settings.rollout // settings.batch, 1)
        for adam in self._adams:
            adam.learning_rate = settings.learning_rate / (1 + self._rollouts / settings.annealing)
        for _ in range(settings.epochs):
            for rows in np.array_split(self.rng.permutation(settings.rollout), minibatches):
                self.gradients(*(column[rows] for column in data))
                gradients = self.actor.gradient, self.critic.gradient, self.log_std_gradient
                for adam, gradient in zip(self._adams, gradients, strict=True):
                    adam.step(gradient / max(np.linalg.norm(gradient) / MAX_GRADIENT_NORM, 1))
        self.losses.add("Critic's loss", float(np.mean(advantages * advantages)))
        self._rollouts += 1
        self._size[...] = 0


def generalised_advantages(
    td_errors: Floats, lanes: NDArray[np.intp], ended: Flags, decay: float
) -> Floats:
    """Each step's TD error plus the decayed ones of its trial's later steps (Schulman et al. 2016).

    Args:
        td_errors: One for each step, in order of time. Lanes may be interleaved.
        lanes: Each step's lane.
        ended: Whether a step was its trial's last.
        decay: The discount times λ.
    """
    advantages, following = [], [0.0] * (lanes.max() + 1)
    steps = list(zip(td_errors.tolist(), lanes.tolist(), ended.tolist(), strict=True))
    for td_error, lane, last in reversed(steps):
        following[lane] = td_error + (0 if last else decay * following[lane])
        advantages.append(following[lane])
    return np.array(advantages[::-1], np.float32)
