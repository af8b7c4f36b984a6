"""The actors for continuous and discrete actions, and their and the critics' losses.

The networks are so small that torch would spend most of its time between operations. So a loss
also writes out its gradient, and leaves it in its network's `gradient`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trialtree.learners.learner import State
from trialtree.learners.rl.common import Floats, load_arrays
from trialtree.learners.rl.mlp import LayerNormMlp, Mlp
from trialtree.learners.rl.sac.moments import RunningMoments

MIN_LOG_STD, MAX_LOG_STD = -5.0, 1.0


class StochasticPolicy(ABC):
    """The actor, π(a|s), and how a critic is asked about its kind of action.

    States are standardised observations, (batch, inputs). Actions are (batch, actions).
    """

    target_entropy: float
    """In nats."""
    critic_sizes: tuple[int, ...]

    def __init__(self, sizes: tuple[int, ...], rng: np.random.Generator) -> None:
        self.observations = RunningMoments(sizes[0])
        self.network = LayerNormMlp(sizes, rng)

    def arrays(self) -> State:
        """The weights, and the statistics of the observations, not copied."""
        return {"weights": self.network.weights, **self.observations.arrays()}

    def load(self, other: "StochasticPolicy") -> None:
        """Become a copy of a policy of the same sizes."""
        load_arrays(self.arrays(), other.arrays())

    @abstractmethod
    def mode(self, states: Floats) -> Floats:
        """The actions to take when not exploring."""

    @abstractmethod
    def sample(self, states: Floats, rng: np.random.Generator) -> Floats:
        """Actions drawn from π."""

    @abstractmethod
    def expectations(
        self, critics: Sequence[Mlp], states: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Estimates of Q(s, a) and of the entropy, −log π(a|s), with a from π. Each is (batch,)."""

    @abstractmethod
    def critic_loss(self, critic: Mlp, states: Floats, actions: Floats, targets: Floats) -> float:
        """J_Q, the mean squared Bellman residual, for targets of shape (batch,)."""

    @abstractmethod
    def actor_loss(
        self, critics: Sequence[Mlp], states: Floats, temperature: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """J_π, which draws π towards exp(Q / temperature), and the entropy to be regulated."""


class Draw(NamedTuple):
    """Actions from a squashed Gaussian, tanh(mean + offsets), and how they came about."""

    actions: Floats
    offsets: Floats
    log_stds: Floats
    log_probabilities: Floats
    """(batch,)."""


class SquashedGaussianPolicy(StochasticPolicy):
    """Continuous actions from −1 to 1, as the tanh of a Gaussian (Haarnoja et al. 2018)."""

    def __init__(
        self, inputs: int, hidden: tuple[int, ...], actions: int, rng: np.random.Generator
    ) -> None:
        super().__init__((inputs, *hidden, 2 * actions), rng)
        self._actions = actions
        self.target_entropy = -float(actions)
        self.critic_sizes = (inputs + actions, *hidden, 1)

    def mode(self, states: Floats) -> Floats:
        return np.tanh(self.network(states)[:, : self._actions])

    def sample(self, states: Floats, rng: np.random.Generator) -> Floats:
        return self.draw(states, rng).actions

    def draw(self, states: Floats, rng: np.random.Generator) -> Draw:
        """Actions drawn from π, with their log-probabilities."""
        outputs = self.network(states)
        means = outputs[:, : self._actions]
        log_stds = outputs[:, self._actions :].clip(MIN_LOG_STD, MAX_LOG_STD)
        noise = rng.standard_normal(means.shape, np.float32)
        offsets = np.exp(log_stds) * noise
        unsquashed = means + offsets
        # log(1 − tanh² u), in a form that stays finite where tanh rounds to 1.
        sizes = np.abs(unsquashed)
        log_slopes = 2 * (math.log(2) - sizes - np.log1p(np.exp(-2 * sizes)))
        log_densities = -(noise**2 + math.log(2 * math.pi)) / 2 - log_stds - log_slopes
        return Draw(np.tanh(unsquashed), offsets, log_stds, log_densities.sum(axis=1))

    def expectations(
        self, critics: Sequence[Mlp], states: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        draw = self.draw(states, rng)
        values = _mean_output(critics, np.hstack([states, draw.actions]))
        return values[:, 0], -draw.log_probabilities

    def critic_loss(self, critic: Mlp, states: Floats, actions: Floats, targets: Floats) -> float:
        residuals = critic(np.hstack([states, actions])) - targets[:, None]
        critic.backward(residuals * (2 / len(states)))
        return float(np.vdot(residuals, residuals)) / len(states)

    def actor_loss(
        self, critics: Sequence[Mlp], states: Floats, temperature: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """The mean of temperature × log π − Q, differentiated through the draw of the actions."""
        actions, offsets, log_stds, log_probabilities = self.draw(states, rng)
        values = _mean_output(critics, np.hstack([states, actions]))
        shares = np.full_like(values, 1 / len(critics))
        slopes = np.add.reduce([critic.input_gradient(shares) for critic in critics])
        by_means = 2 * temperature * actions - slopes[:, -self._actions :] * (1 - actions**2)
        unclipped = (log_stds > MIN_LOG_STD) & (log_stds < MAX_LOG_STD)
        by_log_stds = (by_means * offsets - temperature) * unclipped
        self.network.backward(np.hstack([by_means, by_log_stds]) / len(states))
        entropy = -float(log_probabilities.mean())
        return -float(values.mean()) - temperature * entropy, entropy


class CategoricalPolicy(StochasticPolicy):
    """Discrete actions, one-hot. Expectations are exact sums over them (Christodoulou 2019)."""

    def __init__(
        self, inputs: int, hidden: tuple[int, ...], actions: int, rng: np.random.Generator
    ) -> None:
        self.critic_sizes = (inputs, *hidden, actions)
        super().__init__(self.critic_sizes, rng)
        self.target_entropy = 0.5 * math.log(actions)

    def mode(self, states: Floats) -> Floats:
        return _one_hot_of_max(self.network(states))

    def sample(self, states: Floats, rng: np.random.Generator) -> Floats:
        logits = self.network(states)
        return _one_hot_of_max(logits + rng.gumbel(size=logits.shape))

    def expectations(
        self, critics: Sequence[Mlp], states: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        log_probabilities = _log_softmax(self.network(states))
        probabilities = np.exp(log_probabilities)
        values = np.vecdot(probabilities, _mean_output(critics, states))
        return values, -np.vecdot(probabilities, log_probabilities)

    def critic_loss(self, critic: Mlp, states: Floats, actions: Floats, targets: Floats) -> float:
        residuals = (critic(states) - targets[:, None]) * actions
        critic.backward(np.asarray(residuals * (2 / len(states)), np.float32))
        return float(np.vdot(residuals, residuals)) / len(states)

    def actor_loss(
        self, critics: Sequence[Mlp], states: Floats, temperature: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """The cross-entropy to the critics' Boltzmann distribution, and that one's entropy.

        It has the same minimum as SAC's reverse KL divergence. But that one's gradient vanishes
        where the softmax saturates, so a policy that is sure and wrong could never recover.
        """
        log_boltzmann = _log_softmax(_mean_output(critics, states) / temperature)
        boltzmann, log_probabilities = np.exp(log_boltzmann), _log_softmax(self.network(states))
        count = len(states)
        self.network.backward((np.exp(log_probabilities) - boltzmann) / count)
        cross_entropy = -float(np.vdot(boltzmann, log_probabilities)) / count
        return cross_entropy, -float(np.vdot(boltzmann, log_boltzmann)) / count


def _mean_output(critics: Sequence[Mlp], inputs: Floats) -> Floats:
    return np.asarray(sum(critic(inputs) for critic in critics) / len(critics), np.float32)


def _log_softmax(logits: Floats) -> Floats:
    columns = np.asfortranarray(logits)  # Short rows are slow to reduce.
    shifted = columns - columns.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _one_hot_of_max(scores: np.ndarray) -> Floats:
    return np.asarray(scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]), np.float32)
