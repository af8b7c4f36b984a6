"""What the reinforcement learners share: types of settings, batches, and names of stored arrays."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.errors import InputError
from trialtree.learners.learner import State

Floats = NDArray[np.float32]
Count = Annotated[int, Field(ge=1, le=65_536)]
Width = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(max_length=8)]


class Batch(NamedTuple):
    """Transitions drawn from a replay buffer. Each array has a row for each transition."""

    observations: Floats
    actions: Floats
    rewards: Floats
    """(batch, 1)."""
    next_observations: Floats
    discounts: Floats
    """(batch, 1), of the next observation's value. It is 0 at a true end, not at a time limit."""


def prefixed(prefix: str, state: State) -> State:
    """The same arrays, each under the name `prefix.name`."""
    return {f"{prefix}.{name}": array for name, array in state.items()}


def unprefixed(prefix: str, state: State) -> State:
    """The arrays that `prefixed` named, under their first names again."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in state.items() if name.startswith(start)}


def load_arrays(arrays: State, state: State) -> None:
    """Write a checkpoint's values into these arrays. Raises InputError if one does not fit."""
    for name, array in arrays.items():
        if name not in state or state[name].shape != array.shape:
            raise InputError("the run's learner has other sizes than this rig and these settings")
        array[...] = state[name]
