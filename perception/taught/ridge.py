"""Kernel ridge regression on unit feature vectors, which learns from a handful of examples."""

from typing import cast

import numpy as np
import scipy

from trialtree.perception.taught.features import Features

TEMPERATURE = 0.5
"""The kernel is exp((cosine - 1) / TEMPERATURE)."""
REGULARISATION = 0.5
MAX_POSITIVES, MAX_NEGATIVES = 400, 800


class PatchClassifier:
    """Scores patches: about 1 on an object, and 0 off it or where a patch is like none it knows.

    Args:
        on: The features of patches on the object, shape (count, size).
        off: Those of other patches. Of many, it keeps the most similar to the object and a sample.
    """

    def __init__(self, on: Features, off: Features) -> None:
        on = _sample(on, MAX_POSITIVES)
        hardest, rest = np.split(off[np.argsort(-(off @ on.T).max(axis=1))], [MAX_NEGATIVES // 2])
        self._patches = np.concatenate([on, hardest, _sample(rest, MAX_NEGATIVES // 2)])
        gram = _kernel(self._patches, self._patches)
        gram[np.diag_indices_from(gram)] += REGULARISATION
        targets = (np.arange(len(gram)) < len(on)).astype(np.float32)
        self._weights = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), targets)

    def scores(self, features: Features) -> Features:
        """The score of each patch, for features of shape (rows, columns, size)."""
        flat = features.reshape(-1, features.shape[-1])
        return cast(
            Features, (_kernel(flat, self._patches) @ self._weights).reshape(features.shape[:-1])
        )


def _kernel(first: Features, second: Features) -> Features:
    return cast(Features, np.exp((first @ second.T - 1) / TEMPERATURE))


def _sample(rows: Features, count: int) -> Features:
    """At most `count` rows, evenly spaced."""
    indices = np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)
    return rows.take(indices, axis=0)
