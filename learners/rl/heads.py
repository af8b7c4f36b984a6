"""The fully connected head of a Q-network, whose layers may be noisy."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class NoisyLinear(nn.Module):
    """A linear layer with factorised Gaussian noise in its weights (Fortunato et al. 2018).

    In training mode it draws once for each batch, and in evaluation mode it has no noise.
    """

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__()
        self.mean = nn.Linear(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full((outputs, inputs), sigma / math.sqrt(inputs)))
        self.bias_sigma = nn.Parameter(torch.full((outputs,), sigma / math.sqrt(inputs)))

    def forward(self, x: Tensor) -> Tensor:
        """From (batch, inputs) to (batch, outputs)."""
        if not self.training:
            return torch.as_tensor(self.mean(x))
        sizes = list(self.weight_sigma.shape)
        # Drawn on the CPU, whose generator the learner seeds.
        draw = torch.randn(sum(sizes)).to(x.device)
        output_noise, input_noise = torch.split(draw.sign() * draw.abs().sqrt(), sizes)
        noise = torch.outer(output_noise, input_noise)
        weight = torch.addcmul(self.mean.weight, self.weight_sigma, noise)
        return functional.linear(x, weight, self.mean.bias + self.bias_sigma * output_noise)


def head(inputs: int, hidden: int, outputs: int, sigma: float = 0.0) -> nn.Sequential:
    """Two linear layers with a ReLU between. With a `sigma` above 0 they are noisy."""

    def layer(size_in: int, size_out: int) -> nn.Module:
        return NoisyLinear(size_in, size_out, sigma) if sigma else nn.Linear(size_in, size_out)

    return nn.Sequential(layer(inputs, hidden), nn.ReLU(), layer(hidden, outputs))
