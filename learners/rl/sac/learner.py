"""Soft actor-critic (Haarnoja et al. 2018), with the later changes that save trials.

The critics take several gradient steps for each step of the robot, which layer normalisation keeps
stable (Ball et al. 2023). Their mean is used, and not their minimum (Nauman et al. 2024).
Observations and rewards are scaled by running statistics (Lee et al. 2025).
"""

import math
from collections import defaultdict
from functools import partial

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Choice
from trialtree.core.step_spaces import Scores
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State, Takes, Transitions
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch, Floats, load_arrays, prefixed, unprefixed
from trialtree.learners.rl.mlp import Adam, LayerNormMlp
from trialtree.learners.rl.sac.moments import RunningMoments
from trialtree.learners.rl.sac.policies import CategoricalPolicy, SquashedGaussianPolicy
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
        kind = CategoricalPolicy if self._discrete else SquashedGaussianPolicy
        new_policy = partial(kind, len(observations), settings.hidden, self._actions, rng)
        self.policy = new_policy()
        self.critics = [LayerNormMlp(self.policy.critic_sizes, rng) for _ in range(CRITICS)]
        self.target_critics = [critic.copy() for critic in self.critics]
        self.log_temperature = np.array([math.log(settings.initial_temperature)], np.float32)
        self.rewards = RunningMoments(1)
        self.replay = ReplayBuffer(
            observations,
            self._actions,
            capacity=settings.capacity,
            n_steps=settings.n_steps or (DISCRETE_N_STEPS if self._discrete else 1),
            hindsight_goals=settings.hindsight_goals,
        )
        self.validation = PolicyValidation(new_policy(), new_policy(), kind.load, settings)
        self.losses = LossCurves()
        self._time_limit = 0
        self._min_reward = math.inf
        self._episode_rewards: defaultdict[int, list[float]] = defaultdict(list)
        rate = settings.learning_rate
        self._policy_adam = Adam(self.policy.network.weights, rate)
        self._critic_adams = [Adam(critic.weights, rate) for critic in self.critics]
        self._temperature_adam = Adam(self.log_temperature, rate)

    @property
    def temperature(self) -> float:
        """Alpha, the weight of entropy beside the scaled rewards."""
        return math.exp(self.log_temperature[0])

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
        return bool(self._policy_adam.arrays()["steps"])

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.replay.forget_unfinished()
        self._episode_rewards.clear()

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
                self.schedule(self.update)
        if (transitions.terminated | transitions.truncated).all():
            returns = [sum(rewards) for rewards in self._episode_rewards.values()]
            self.schedule(partial(self.validation.record, returns, self.policy))

    def update(self) -> None:
        """Several steps of the critics, then one of the actor, temperature and target critics."""
        settings = self.settings
        batch = self.replay.sample(settings.critic_steps * settings.batch, self.discount, self.rng)
        states = self.policy.observations.standardise(batch.observations)
        targets = self.targets(batch)
        for start in range(0, len(states), settings.batch):
            rows = slice(start, start + settings.batch)
            for critic, adam in zip(self.critics, self._critic_adams, strict=True):
                loss = self.policy.critic_loss(
                    critic, states[rows], batch.actions[rows], targets[rows]
                )
                adam.step(critic.gradient)
        self.losses.add("Critic loss", loss)

        states = states[: settings.batch]
        loss, entropy = self.policy.actor_loss(self.critics, states, self.temperature, self.rng)
        self._policy_adam.step(self.policy.network.gradient)
        self.losses.add("Actor loss", loss)
        # The gradient of J_alpha = log alpha × (entropy − its target).
        self._temperature_adam.step(np.array([entropy - self.policy.target_entropy], np.float32))
        for target, critic in zip(self.target_critics, self.critics, strict=True):
            target.soft_update(critic, settings.target_rate)

    def targets(self, batch: Batch) -> Floats:
        """The soft Bellman backup: r + discount × E[Q_target(s', a') − alpha log π(a'|s')]."""
        next_states = self.policy.observations.standardise(batch.next_observations)
        values, entropies = self.policy.expectations(self.target_critics, next_states, self.rng)
        scale = self.rewards.root_mean_square() or 1.0
        baseline = self.survival_value / scale
        soft_values = values + self.temperature * entropies + baseline
        targets = batch.rewards[:, 0] / scale + batch.discounts[:, 0] * soft_values - baseline
        return np.asarray(targets, np.float32)

    def state(self) -> State:
        return {
            **{name: array.copy() for name, array in self._arrays().items()},
            **self.losses.state(),
            **prefixed("replay", self.replay.state()),
            **prefixed("validation", self.validation.state()),
            "time_limit": np.array(self._time_limit),
            "max_cost": np.array(-self._min_reward),  # A checkpoint may hold -inf, but not +inf.
        }

    def restore(self, state: State) -> None:
        load_arrays(self._arrays(), state)
        self.losses.restore(state)
        self.replay.restore(unprefixed("replay", state))
        self.validation.restore(unprefixed("validation", state))
        self._time_limit = int(state["time_limit"])
        self._min_reward = -float(state["max_cost"])

    def transfer(self, state: State) -> None:
        """Start from the policy that was kept. Its scores mean nothing in another world."""
        self.restore(state)
        self.policy.load(self.validation.choose(self.policy))
        self.validation.reset()

    def _arrays(self) -> State:
        """The weights, moments and statistics, not copied."""
        parts = {
            "policy": self._policy_adam.arrays() | self.policy.arrays(),
            "candidate": self.validation.candidate.arrays(),
            "best": self.validation.best.arrays(),
            "log_temperature": self._temperature_adam.arrays(),
            "rewards": self.rewards.arrays(),
        }
        for index, target in enumerate(self.target_critics):
            parts[f"critic{index}"] = self._critic_adams[index].arrays() | {
                "target": target.weights
            }
        return {n: a for part, arrays in parts.items() for n, a in prefixed(part, arrays).items()}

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

    def _to_space(self, actions: Floats) -> Array:
        """From the networks' actions, one-hot or from −1 to 1, to the problem's."""
        space = self.problem.space
        rows: Array = actions.astype(float)
        if isinstance(space, Choice):
            return np.asarray(rows.argmax(axis=1, keepdims=True), float)
        return rows if self._discrete else space.denormalise(rows).clip(space.low, space.high)

    def _from_space(self, actions: Array) -> Array:
        space = self.problem.space
        if not self._discrete:
            return space.normalise(actions)
        chosen = actions[:, 0].astype(int) if isinstance(space, Choice) else actions.argmax(axis=1)
        return np.asarray(chosen[:, None] == np.arange(self._actions), float)
