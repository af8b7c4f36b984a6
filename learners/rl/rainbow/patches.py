"""The distinct patches in a batch of masks, so that a convolution computes each only once.

Masks are made of a few flat regions, and a step changes little of them. So only about one 3×3
patch in ten is unlike all the others in its batch.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

KERNEL, STRIDE, PADDING = 3, 2, 1
"""Of both of the encoder's convolutions."""
TAPS = KERNEL**2
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Patches:
    """A batch of masks, as the first convolution reads it. Index it for a part of the batch.

    Attributes:
        classes: (n, masks × 9), the cells of each distinct patch. The first is all background.
        grid: (batch, rows, columns), the patch at each place of that convolution's output.
    """

    classes: NDArray[np.uint8]
    grid: Indices

    @classmethod
    def of(cls, masks: NDArray[Any]) -> Self:
        """From classes of shape (batch, masks, rows, columns). The padding is background."""
        windows = _windows(np.asarray(masks, np.uint8), padding=0)
        cells = windows.transpose(1, 4, 5, 0, 2, 3).reshape(masks.shape[1] * TAPS, -1)
        filled = np.flatnonzero(cells.any(axis=0))  # The rest need no sorting.
        cells = cells.take(filled, axis=1)
        hashes = np.einsum("i,ij->j", _hash_factors(len(cells)), cells)
        distinct, numbers = np.unique(hashes, return_inverse=True)
        examples = np.empty(len(distinct), np.intp)
        examples[numbers] = np.arange(len(numbers))
        classes = np.zeros((1 + len(distinct), len(cells)), np.uint8)
        classes[1:] = cells.take(examples, axis=1).T
        grid = np.zeros((len(masks), *windows.shape[2:4]), np.intp)
        grid.ravel()[filled] = 1 + numbers
        return cls(classes, grid)

    def __getitem__(self, batch: slice) -> Self:
        return replace(self, grid=self.grid[batch])

    def under_taps(self) -> tuple[Indices, Indices]:
        """The distinct pairs of a patch and a tap of the second convolution.

        Returns:
            The patches that each tap reads, (9, k), where n stands for the padding. Then the nine
            pairs at each place of the output, (batch, places, 9), as flat indices of the first.
        """
        count = len(self.classes) + 1
        windows = _windows(self.grid, padding=count - 1)
        pairs = windows.reshape(len(windows), -1, TAPS) + count * np.arange(TAPS)
        occurs = np.zeros((TAPS, count), bool)
        occurs.ravel()[pairs] = True
        ranks = occurs.cumsum(axis=1) - 1
        read = np.zeros((TAPS, ranks.max() + 1), np.intp)
        flat = ranks + read.shape[1] * np.arange(TAPS)[:, None]
        read.ravel()[flat[occurs]] = np.nonzero(occurs)[1]
        return read, flat.take(pairs)


def _windows(grids: NDArray[Any], padding: int) -> NDArray[Any]:
    """What a convolution reads of (..., rows, columns), as (..., its rows, its columns, 3, 3)."""
    *others, rows, columns = grids.shape
    padded = np.full((*others, rows + 2 * PADDING, columns + 2 * PADDING), padding, grids.dtype)
    padded[..., PADDING:-PADDING, PADDING:-PADDING] = grids
    return sliding_window_view(padded, (KERNEL, KERNEL), (-2, -1))[..., ::STRIDE, ::STRIDE, :, :]


@cache
def _hash_factors(count: int) -> NDArray[np.int64]:
    """For a random linear hash of 64 bits, which is far quicker to sort than a patch."""
    return np.random.default_rng(0).integers(2**63, size=count)
