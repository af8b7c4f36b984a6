"""The Muon optimiser (Jordan et al. 2024) for convolutions. torch's own takes only matrices."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.02
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ITERATIONS = 4


class Muon:
    """Nesterov momentum, with each layer's update orthogonalised.

    Args:
        weights: The parameters to train. Each has at least two dimensions.
        precision: The type in which updates are orthogonalised.
    """

    def __init__(self, weights: Iterable[Tensor], precision: torch.dtype) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in weights}
        self._precision = precision

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update the weights from their gradients."""
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            nesterov = weight.grad.lerp(momentum, MOMENTUM)
            update = orthogonalised(nesterov.flatten(1).to(self._precision))
            weight.mul_(1 - learning_rate * WEIGHT_DECAY)
            weight.sub_(update.reshape(weight.shape), alpha=learning_rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all but its smallest singular values brought near 1, by Newton-Schulz."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    x = matrix / (torch.linalg.norm(matrix) + 1e-7)
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b·gram + c·gram²
        x = torch.addmm(x, polynomial, x, beta=a)
    return torch.as_tensor(x)
