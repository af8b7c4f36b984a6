"""The history of a learner's training losses, which its checkpoint carries to the report."""

from collections.abc import Iterator

import numpy as np

from trialtree.core.spaces import Array
from trialtree.learners.learner import State

PREFIX = "loss_curve."
MAX_POINTS = 256


class LossCurves:
    """Each loss's mean over blocks of updates. The blocks grow, so that it stays small.

    A learner calls `add` in each update, merges `state()` into its checkpoint, and passes its
    checkpoint to `restore`. The run's report then draws the curves.
    """

    def __init__(self) -> None:
        self._blocks: dict[str, list[list[float]]] = {}
        """By the loss's name, each block's number of updates and the sum of their losses."""

    def add(self, name: str, loss: float) -> None:
        """Note one update's loss, under the name that its curve is labelled with."""
        blocks = self._blocks.setdefault(name, [])
        if len(blocks) > 1 and blocks[-1][0] < blocks[0][0]:
            blocks[-1][0] += 1
            blocks[-1][1] += loss
        elif len(blocks) < MAX_POINTS:
            blocks.append([1, loss])
        else:
            blocks[:] = [*np.reshape(blocks, (-1, 2, 2)).sum(axis=1).tolist(), [1, loss]]

    def state(self) -> State:
        """An array for each loss, to be merged into the learner's checkpoint."""
        return {PREFIX + name: np.array(blocks, float) for name, blocks in self._blocks.items()}

    def restore(self, state: State) -> None:
        """Take the curves from a learner's whole checkpoint, which need not have any."""
        self._blocks = {
            key.removeprefix(PREFIX): blocks.tolist()
            for key, blocks in state.items()
            if key.startswith(PREFIX)
        }


def stored_curves(checkpoint: State) -> Iterator[tuple[str, Array, Array]]:
    """Each curve in a checkpoint: its name, the updates up to each block's end, and its mean loss.

    A team's curves are named as its arrays are, as in "grasp/TD error".
    """
    for key, blocks in sorted(checkpoint.items()):
        if key.startswith(PREFIX) or f"/{PREFIX}" in key:
            updates, sums = blocks.T
            yield key.replace(PREFIX, "", 1), updates.cumsum(), sums / updates
