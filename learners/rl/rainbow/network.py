"""Shared convolutions, then a head for values and a head for elimination."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from trialtree.core.spaces import Masks


class NoisyLinear(nn.Module):
    """With factorised Gaussian noise (Fortunato et al. 2018): one draw for each training batch."""

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__()
        self.mean = nn.Linear(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full((outputs, inputs), sigma / math.sqrt(inputs)))
        self.bias_sigma = nn.Parameter(torch.full((outputs,), sigma / math.sqrt(inputs)))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return torch.as_tensor(self.mean(x))
        # Drawn on the CPU, whose generator the learner seeds.
        draw = torch.randn(sum(self.weight_sigma.shape)).to(x.device)
        after, before = torch.split(draw.sign() * draw.abs().sqrt(), list(self.weight_sigma.shape))
        weight = torch.addcmul(self.mean.weight, self.weight_sigma, torch.outer(after, before))
        return functional.linear(x, weight, self.mean.bias + self.bias_sigma * after)


class MaskFeatures(nn.Module):
    """The strongest answer of each filter anywhere, since it matters little where a thing lies."""

    one_hot: Tensor

    def __init__(self, masks: Masks, channels: tuple[int, int]) -> None:
        super().__init__()
        # The background has no channel, so that padding looks like it.
        self.register_buffer("one_hot", torch.eye(masks.classes)[:, 1:].clone(), persistent=False)
        self.layers = nn.Sequential(
            nn.Conv2d(masks.shape[0] * (masks.classes - 1), channels[0], 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels[0], channels[1], 3, stride=2, padding=1),
        )
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.kaiming_normal_(weight)

    def forward(self, masks: Tensor) -> Tensor:
        planes = functional.embedding(masks.permute(0, 2, 3, 1).int(), self.one_hot).flatten(3)
        found = self.layers(planes.permute(0, 3, 1, 2))
        return functional.adaptive_max_pool2d(found, 1).flatten(1).relu()


def head(inputs: int, hidden: int, outputs: int, sigma: float = 0.0) -> nn.Sequential:
    def layer(before: int, after: int) -> nn.Module:
        return NoisyLinear(before, after, sigma) if sigma else nn.Linear(before, after)

    return nn.Sequential(layer(inputs, hidden), nn.ReLU(), layer(hidden, outputs))


class Values(nn.Module):
    """For each action, a number for each atom. Dueling, that is the state's plus an advantage."""

    def __init__(
        self, inputs: int, hidden: int, actions: int, atoms: int, sigma: float, dueling: bool
    ) -> None:
        super().__init__()
        self._atoms = atoms
        self.advantage = head(inputs, hidden, actions * atoms, sigma)
        self.state = head(inputs, hidden, atoms, sigma) if dueling else None

    def forward(self, features: Tensor) -> Tensor:
        advantage: Tensor = self.advantage(features).unflatten(1, (-1, self._atoms))
        if self.state is None:
            return advantage
        state: Tensor = self.state(features)
        return state[:, None] + advantage - advantage.mean(dim=1, keepdim=True)


class Network(nn.Module):
    def __init__(self, features: MaskFeatures, values: Values, elimination: nn.Module) -> None:
        super().__init__()
        self.features, self.values, self.elimination = features, values, elimination

    def forward(self, masks: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(masks)
        return self.values(features), self.elimination(features).sigmoid()
