"""The encoder's two convolutions, computed over distinct patches, with sparse gradients.

Both give what `torch.nn.functional.conv2d` would, without the bias.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from trialtree.learners.rl.rainbow.patches import TAPS, Patches


def convolve_classes(patches: Patches, weight: Tensor) -> Tensor:
    """The first convolution, over a one-hot plane for each class but the background.

    Args:
        patches: Of a batch of masks.
        weight: (filters, masks × (classes − 1), 3, 3).

    Returns:
        The response to each distinct patch, (n, filters).
    """
    cells = patches.classes.shape[1]
    by_class = torch.unflatten(weight, 1, (cells // TAPS, -1)).permute(1, 3, 4, 2, 0)
    table = functional.pad(by_class, (0, 0, 1, 0)).flatten(0, 3)
    rows = patches.classes + np.arange(0, len(table), len(table) // cells)
    return torch.as_tensor(_SumOfRows.apply(table, rows))  # type: ignore[no-untyped-call]


def convolve_and_pool(patches: Patches, hidden: Tensor, weight: Tensor) -> Tensor:
    """The second convolution, and its maximum over all places.

    Args:
        patches: Of a batch of masks.
        hidden: The features of each distinct patch, (n, inputs).
        weight: (filters, inputs, 3, 3).

    Returns:
        Shape (batch, filters).
    """
    padded = functional.pad(hidden, (0, 0, 0, 1))
    taps = weight.permute(2, 3, 0, 1).reshape(TAPS, *weight.shape[:2]).contiguous()
    return torch.as_tensor(_PooledTaps.apply(padded, taps, patches))  # type: ignore[no-untyped-call]


class _SumOfRows(torch.autograd.Function):
    """For each row of indices, the sum of those rows of a table."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: NDArray[np.intp]) -> Tensor:
        context.rows, context.count = rows, len(table)
        return functional.embedding_bag(torch.from_numpy(rows), table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        selection = _sparse(np.float32(1), context.rows, context.count)
        return torch.from_numpy(selection.T @ gradient.numpy()), None


class _PooledTaps(torch.autograd.Function):
    """From the patches' features (n + 1, inputs) and the taps' weights (9, filters, inputs)."""

    @staticmethod
    def forward(context: Any, hidden: Tensor, taps: Tensor, patches: Patches) -> Tensor:
        read, pairs = patches.under_taps()
        batch, places, _ = pairs.shape
        products = functional.embedding(torch.from_numpy(read), hidden) @ taps.mT.contiguous()
        bags = torch.from_numpy(pairs.reshape(-1, TAPS))
        maps = functional.embedding_bag(bags, products.flatten(0, 1), mode="sum")
        maps = maps.view(batch, places, 1, -1).permute(0, 3, 1, 2)
        pooled, winners = functional.adaptive_max_pool2d(maps, 1, return_indices=True)
        context.save_for_backward(hidden, taps)
        context.indices = read, pairs, winners.flatten(1).numpy()
        return pooled.flatten(1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        """Only the place that won a filter's pooling has a gradient."""
        hidden, taps = (tensor.detach().numpy() for tensor in context.saved_tensors)
        read, pairs, winners = context.indices
        sources = read.take(pairs[np.arange(len(pairs))[:, None], winners])  # (batch, filters, 9)
        by_tap_and_filter = _sparse(gradient.numpy().T, sources.T, len(hidden))
        by_hidden = by_tap_and_filter.T @ taps.reshape(-1, hidden.shape[1])
        by_taps = (by_tap_and_filter @ hidden).reshape(taps.shape)
        return torch.from_numpy(by_hidden), torch.from_numpy(by_taps), None


def _sparse(values: Any, columns: NDArray[np.intp], width: int) -> csr_array:
    """A matrix with k entries in each row, at `columns` of shape (..., k). Repeats add up."""
    starts = np.arange(0, columns.size + 1, columns.shape[-1])
    entries = np.broadcast_to(values, columns.shape).ravel()
    return csr_array((entries, columns.ravel(), starts), (len(starts) - 1, width))
