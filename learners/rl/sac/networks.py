"""The actor and the critics, and the running statistics that scale what they see."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trialtree.learners.graph import Symbol
from trialtree.learners.rl.torch_graph import constant

MAX_STANDARD_SCORE = 5.0
MIN_LOG_STD, MAX_LOG_STD = -5.0, 1.0
OUTPUT_GAIN = 0.1
VARIANCE_FLOOR = 1e-8


class RunningMoments(nn.Module):
    """The mean and variance of all rows so far (Chan et al. 1979)."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        for name, shape in {"count": (), "mean": (size,), "variance": (size,)}.items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def add(self, rows: np.ndarray) -> None:
        """Take in rows of shape (count, size)."""
        count, mean, variance = self.count.numpy(), self.mean.numpy(), self.variance.numpy()
        count += len(rows)
        share, shift = len(rows) / count, rows.mean(axis=0) - mean
        mean += share * shift
        variance += share * (rows.var(axis=0) + (1 - share) * shift**2 - variance)

    def standardise(self, rows: np.ndarray) -> Tensor:
        """Standard scores, clipped, in single precision."""
        scores = (rows - self.mean.numpy()) / np.sqrt(self.variance.numpy() + VARIANCE_FLOOR)
        return torch.from_numpy(scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)).float()

    def graph(self, rows: Symbol) -> Symbol:
        """`standardise` as a graph."""
        deviations = np.sqrt(self.variance.numpy() + VARIANCE_FLOOR)
        scores: Symbol = (rows - self.mean.numpy()) / deviations
        return scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)

    def root_mean_square(self) -> float:
        """Of the first column."""
        return math.sqrt(float(self.mean[0]) ** 2 + float(self.variance[0]))


class Ensemble(nn.Module):
    """Several perceptrons with layer normalisation, computed in one batched product a layer.

    It maps (batch, inputs) to (members, batch, outputs).
    """

    def __init__(self, members: int, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.members = members
        # A plain list, since indexing a ParameterList takes as long as a small layer.
        self.layers: list[tuple[nn.Parameter, nn.Parameter]] = []
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            bound = inputs**-0.5 * (OUTPUT_GAIN if index == len(sizes) - 2 else 1)
            weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
            bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))
            self.register_parameter(f"weight{index}", weight)
            self.register_parameter(f"bias{index}", bias)
            self.layers.append((weight, bias))

    def forward(self, x: Tensor) -> Tensor:
        x = x.expand(self.members, -1, -1)
        for weight, bias in self.layers[:-1]:
            x = functional.layer_norm(torch.baddbmm(bias, x, weight), weight.shape[-1:]).relu()
        weight, bias = self.layers[-1]
        return torch.baddbmm(bias, x, weight)

    def graph(self, x: Symbol) -> Symbol:
        """The first member's `forward` as a graph."""
        for index, (weight, bias) in enumerate(self.layers, 1):
            x = x @ constant(weight[0]) + constant(bias[0])
            if index < len(self.layers):
                x = x.then("LayerNormalization", np.ones(weight.shape[-1])).then("Relu")
        return x


class StochasticPolicy(nn.Module, ABC):
    """The actor, π(a|s), and how a critic is asked about its kind of action.

    States are standardised observations, (batch, inputs). Actions are (batch, actions).
    """

    target_entropy: float
    """In nats."""
    critic_sizes: tuple[int, ...]

    def __init__(self, inputs: int, hidden: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.observations = RunningMoments(inputs)
        self.network = Ensemble(1, (inputs, *hidden, outputs))

    @abstractmethod
    def mode(self, states: Tensor) -> Tensor:
        """The actions to take when not exploring."""

    @abstractmethod
    def sample(self, states: Tensor, rng: np.random.Generator) -> Tensor:
        """Actions drawn from π."""

    @abstractmethod
    def q_values(self, critics: Ensemble, states: Tensor, actions: Tensor) -> Tensor:
        """Each critic's Q(s, a), as (members, batch)."""

    @abstractmethod
    def expectations(
        self, critics: Ensemble, states: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Estimates of Q(s, a) and of the entropy, −log π(a|s), with a from π. Each is (batch,)."""

    @abstractmethod
    def loss(
        self, critics: Ensemble, states: Tensor, temperature: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The loss that draws π towards exp(Q / temperature), and the entropy to be regulated."""


class SquashedGaussianPolicy(StochasticPolicy):
    """Continuous actions from −1 to 1, as the tanh of a Gaussian (Haarnoja et al. 2018)."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__(inputs, hidden, 2 * actions)
        self.target_entropy = -float(actions)
        self.critic_sizes = (inputs + actions, *hidden, 1)

    def mode(self, states: Tensor) -> Tensor:
        return self._gaussian(states)[0].tanh()

    def sample(self, states: Tensor, rng: np.random.Generator) -> Tensor:
        return self.sample_with_log_probability(states, rng)[0]

    def sample_with_log_probability(
        self, states: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Reparameterised, so that gradients pass through the actions."""
        mean, log_std = self._gaussian(states)
        noise = rng.standard_normal(tuple(mean.shape), np.float32)
        unsquashed = torch.addcmul(mean, log_std.exp(), torch.from_numpy(noise))
        # log(1 − tanh² u), in a form that stays finite where tanh rounds to 1.
        log_slope = 2 * (math.log(2) + unsquashed - functional.softplus(2 * unsquashed))
        log_noise = torch.from_numpy(-(noise**2 + math.log(2 * math.pi)) / 2)
        return unsquashed.tanh(), (log_noise - log_std - log_slope).sum(dim=-1)

    def q_values(self, critics: Ensemble, states: Tensor, actions: Tensor) -> Tensor:
        return critics.forward(torch.cat([states, actions], dim=-1)).squeeze(-1)

    def expectations(
        self, critics: Ensemble, states: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        actions, log_probabilities = self.sample_with_log_probability(states, rng)
        return self.q_values(critics, states, actions).mean(dim=0), -log_probabilities

    def loss(
        self, critics: Ensemble, states: Tensor, temperature: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        values, entropies = self.expectations(critics, states, rng)
        entropy = entropies.mean()
        return -(values.mean() + temperature * entropy), entropy

    def _gaussian(self, states: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.network.forward(states).squeeze(0).chunk(2, dim=-1)
        return mean, log_std.clamp(MIN_LOG_STD, MAX_LOG_STD)


class CategoricalPolicy(StochasticPolicy):
    """Discrete actions, one-hot. Expectations are exact sums over them (Christodoulou 2019)."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__(inputs, hidden, actions)
        self.target_entropy = 0.5 * math.log(actions)
        self.critic_sizes = (inputs, *hidden, actions)

    def mode(self, states: Tensor) -> Tensor:
        return _one_hot_of_max(self._logits(states))

    def sample(self, states: Tensor, rng: np.random.Generator) -> Tensor:
        logits = self._logits(states)
        return _one_hot_of_max(logits + torch.from_numpy(rng.gumbel(size=tuple(logits.shape))))

    def q_values(self, critics: Ensemble, states: Tensor, actions: Tensor) -> Tensor:
        return (critics.forward(states) * actions).sum(dim=-1)

    def expectations(
        self, critics: Ensemble, states: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        log_probabilities = self._logits(states).log_softmax(dim=-1)
        probabilities = log_probabilities.exp()
        with torch.no_grad():
            values = critics.forward(states).mean(dim=0)
        entropies = -(probabilities * log_probabilities).sum(dim=-1)
        return (probabilities * values).sum(dim=-1), entropies

    def loss(
        self, critics: Ensemble, states: Tensor, temperature: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The cross-entropy to the critics' Boltzmann distribution, and that one's entropy.

        It has the same minimum as SAC's reverse KL divergence. But that one's gradient vanishes
        where the softmax saturates, so a policy that is sure and wrong could never recover.
        """
        with torch.no_grad():
            boltzmann = (critics.forward(states).mean(dim=0) / temperature).softmax(dim=-1)
        entropy = torch.special.entr(boltzmann).sum(dim=-1).mean()
        return functional.cross_entropy(self._logits(states), boltzmann), entropy

    def _logits(self, states: Tensor) -> Tensor:
        return self.network.forward(states).squeeze(0)


def _one_hot_of_max(scores: Tensor) -> Tensor:
    return functional.one_hot(scores.argmax(dim=-1), scores.shape[-1]).float()
