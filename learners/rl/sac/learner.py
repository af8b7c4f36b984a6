"""Soft actor-critic (Haarnoja et al. 2018), with the later changes that save trials.

The critics take several gradient steps for each step of the robot, which layer normalisation keeps
stable (Ball et al. 2023). Their mean is used, and not their minimum (Nauman et al. 2024).
Observations and rewards are scaled by running statistics (Lee et al. 2025).
"""

import math
from collections import defaultdict
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Choice
from trialtree.core.step_spaces import Scores
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State, Takes, Transitions
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch, prefixed, unprefixed
from trialtree.learners.rl.sac.networks import (
    CategoricalPolicy,
    Ensemble,
    RunningMoments,
    SquashedGaussianPolicy,
)
from trialtree.learners.rl.sac.replay import LaneStep, ReplayBuffer
from trialtree.learners.rl.sac.settings import SacSettings
from trialtree.learners.rl.validation import PolicyValidation

CRITICS = 2
DISCRETE_N_STEPS = 3
MIN_DISCOUNT, MAX_DISCOUNT, HORIZONS_IN_A_TRIAL = 0.95, 0.99, 5


class Sac(Exportable):
    """Soft actor-critic for continuous or discrete actions. It keeps its best validated policy."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = SacSettings
    settings: SacSettings

    def __init__(self, problem: Problem, settings: SacSettings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        observations, space = problem.observations, problem.space
        if not isinstance(observations, Box):
            raise InputError("sac needs a task of steps whose observations are numbers")
        self._discrete = isinstance(space, Choice | Scores)
        self._actions = len(space.options) if isinstance(space, Choice) else len(space)
        with seeded_torch(rng):
            kind = CategoricalPolicy if self._discrete else SquashedGaussianPolicy
            self.policy = kind(len(observations), settings.hidden, self._actions)
            self.critics = Ensemble(CRITICS, self.policy.critic_sizes)
        self.target_critics = deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.initial_temperature)))
        self.rewards = RunningMoments(1)
        self.replay = ReplayBuffer(
            observations,
            self._actions,
            capacity=settings.capacity,
            n_steps=settings.n_steps or (DISCRETE_N_STEPS if self._discrete else 1),
            hindsight_goals=settings.hindsight_goals,
        )
        candidate, best = deepcopy(self.policy), deepcopy(self.policy)
        self.validation = PolicyValidation(
            candidate, best, lambda old, new: old.load_state_dict(new.state_dict()), settings
        )
        self._time_limit = 0
        self._min_reward = math.inf
        self._episode_rewards: defaultdict[int, list[float]] = defaultdict(list)

        self._actor_parameters = [*self.policy.parameters(), self.log_temperature]
        self._critic_parameters = list(self.critics.parameters())
        # One Adam serves all, since it passes over parameters that have no gradient.
        learned = [*self._actor_parameters, *self._critic_parameters]
        self._adam = torch.optim.Adam(learned, settings.learning_rate, fused=True)
        self._stored = nn.ModuleDict(
            {
                "policy": self.policy,
                "critics": self.critics,
                "target_critics": self.target_critics,
                "log_temperature": nn.ParameterList([self.log_temperature]),
                "rewards": self.rewards,
                "validation": nn.ModuleDict({"candidate": candidate, "best": best}),
            }
        )

    @property
    def discount(self) -> float:
        """Unless it is set, it suits the time limit, once one is met (Hansen et al. 2024)."""
        if self.settings.discount is not None:
            return self.settings.discount
        suited = 1 - HORIZONS_IN_A_TRIAL / (self._time_limit or math.inf)
        return min(max(suited, MIN_DISCOUNT), MAX_DISCOUNT)

    @property
    def survival_value(self) -> float:
        """With discrete actions, the return of earning the smallest reward for ever, if positive.

        The critics learn values relative to it, a form of reward centring (Naik et al. 2024).
        Otherwise the climb of all values towards it hides the small gaps between the actions.
        """
        if not (self._discrete and 0 < self._min_reward < math.inf and self.discount < 1):
            return 0.0
        return self._min_reward / (1 - self.discount)

    @property
    def trained(self) -> bool:
        return bool(self._adam.state)

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.replay.forget_unfinished()
        self._episode_rewards.clear()

    @torch.no_grad()
    def act(self, observations: Array, explore: bool) -> Array:
        if explore and self.rewards.count < self.settings.warm_up:
            return self.problem.space.sample(self.rng, len(observations))
        policy = self.validation.under_test() if explore else self.validation.choose(self.policy)
        if policy is None:
            states = self.policy.observations.standardise(observations)
            return self._to_space(self.policy.sample(states, self.rng))
        return self._to_space(policy.mode(policy.observations.standardise(observations)))

    def graph(self, observations: Symbol) -> Symbol:
        policy = self.validation.choose(self.policy)
        outputs = policy.network.graph(policy.observations.graph(observations))
        if self._discrete:
            return outputs
        return outputs.columns(0, self._actions).then("Tanh").denormalised(self.problem.space)

    def observe(self, transitions: Transitions) -> None:
        steps_before = int(self.rewards.count)
        self._remember(transitions)
        steps, rate = int(self.rewards.count), self.settings.updates
        if steps >= self.settings.warm_up and len(self.replay):
            for _ in range(int(steps_before * rate), int(steps * rate)):
                self.update()
        if (transitions.terminated | transitions.truncated).all():
            returns = [sum(rewards) for rewards in self._episode_rewards.values()]
            self.validation.record(returns, self.policy)

    def update(self) -> None:
        """Several steps of the critics, then one of the actor, temperature and target critics."""
        settings = self.settings
        batch = self.replay.sample(settings.critic_steps * settings.batch, self.discount, self.rng)
        states = self.policy.observations.standardise(batch.observations)
        columns = states, torch.from_numpy(batch.actions), self.targets(batch)
        for minibatch in zip(
            *(torch.split(column, settings.batch) for column in columns), strict=True
        ):
            self._descend(self.critic_loss(*minibatch), self._critic_parameters)
        self._descend(self.actor_loss(states[: settings.batch]), self._actor_parameters)
        with torch.no_grad():
            pairs = zip(self.target_critics.parameters(), self._critic_parameters, strict=True)
            for target, parameter in pairs:
                target.lerp_(parameter, settings.target_rate)

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        """The soft Bellman backup: r + discount × E[Q_target(s', a') − alpha log π(a'|s')]."""
        next_states = self.policy.observations.standardise(batch.next_observations)
        values, entropies = self.policy.expectations(self.target_critics, next_states, self.rng)
        scale = self.rewards.root_mean_square() or 1.0
        baseline = self.survival_value / scale
        soft_values = values + self.log_temperature.exp() * entropies + baseline
        rewards = torch.from_numpy(batch.rewards[:, 0] / scale)
        return rewards + torch.from_numpy(batch.discounts[:, 0]) * soft_values - baseline

    def critic_loss(self, states: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
        """J_Q, the mean squared Bellman residual."""
        values = self.policy.q_values(self.critics, states, actions)
        return functional.mse_loss(values, targets.expand_as(values))

    def actor_loss(self, states: Tensor) -> Tensor:
        """J_π + J_alpha. The first moves only the policy, and the second only the temperature."""
        temperature = self.log_temperature.detach().exp()
        policy_loss, entropy = self.policy.loss(self.critics, states, temperature, self.rng)
        temperature_loss = self.log_temperature * (entropy.detach() - self.policy.target_entropy)
        return policy_loss + temperature_loss

    def state(self) -> State:
        return {
            **training_state(self._stored, self._adam),
            **prefixed("replay", self.replay.state()),
            **prefixed("validation", self.validation.state()),
            "time_limit": np.array(self._time_limit),
            "max_cost": np.array(-self._min_reward),  # A checkpoint may hold -inf, but not +inf.
        }

    def restore(self, state: State) -> None:
        restore_training(self._stored, self._adam, state)
        self.replay.restore(unprefixed("replay", state))
        self.validation.restore(unprefixed("validation", state))
        self._time_limit = int(state["time_limit"])
        self._min_reward = -float(state["max_cost"])

    def transfer(self, state: State) -> None:
        """Start from the policy that was kept. Its scores mean nothing in another world."""
        self.restore(state)
        self.policy.load_state_dict(self.validation.choose(self.policy).state_dict())
        self.validation.reset()

    def _descend(self, loss: Tensor, parameters: list[nn.Parameter]) -> None:
        torch.autograd.backward(loss, inputs=parameters)
        self._adam.step()
        for parameter in parameters:
            parameter.grad = None

    def _remember(self, new: Transitions) -> None:
        self.policy.observations.add(new.observations)
        self.rewards.add(new.rewards[:, None])
        self._min_reward = min(self._min_reward, float(new.rewards.min()))
        actions = self._from_space(new.actions)
        for row, lane in enumerate(new.lanes.tolist()):
            before, after = new.observations[row], new.next_observations[row]
            reward, terminated = float(new.rewards[row]), bool(new.terminated[row])
            step = LaneStep(before, actions[row], reward, after, terminated)
            self.replay.add(lane, step, terminated or new.truncated[row], self.rng)
            self._episode_rewards[lane].append(reward)
            if new.truncated[row]:
                self._time_limit = max(self._time_limit, len(self._episode_rewards[lane]))

    def _to_space(self, actions: Tensor) -> Array:
        """From the networks' actions, one-hot or from −1 to 1, to the problem's."""
        space = self.problem.space
        rows: Array = actions.numpy().astype(float)
        if isinstance(space, Choice):
            return np.asarray(rows.argmax(axis=1, keepdims=True), float)
        return rows if self._discrete else space.denormalise(rows).clip(space.low, space.high)

    def _from_space(self, actions: Array) -> Array:
        space = self.problem.space
        if not self._discrete:
            return space.normalise(actions)
        chosen = actions[:, 0].astype(int) if isinstance(space, Choice) else actions.argmax(axis=1)
        return np.asarray(chosen[:, None] == np.arange(self._actions), float)
