"""Muon (Jordan et al. 2024) for convolutions. torch's own takes only two-dimensional weights."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.9, 0.02
POLYNOMIAL, ITERATIONS = (3.4445, -4.7750, 2.0315), 4


class Muon:
    """Momentum, with each layer's step made about as long in every direction."""

    def __init__(self, weights: Iterable[Tensor], precision: torch.dtype) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in weights}
        self._precision = precision

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            step = orthogonalised(ahead.flatten(1).to(self._precision))
            weight.mul_(1 - rate * DECAY).sub_(step.reshape(weight.shape), alpha=rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, which bring all but the least singular values near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), x = POLYNOMIAL, matrix / (torch.linalg.norm(matrix) + 1e-7)
    for _ in range(ITERATIONS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return torch.as_tensor(x)
