"""What the learners for continuous actions share."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Box, Choice
from trialtree.learners.learner import Actor, State, Takes
from trialtree.learners.problem import Problem

Floats = NDArray[np.float32]
Count = Annotated[int, Field(ge=1, le=65_536)]
Layers = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]


class Controller(Actor):
    """Inside, observations and actions are scaled so that their boxes run from −1 to 1."""

    TAKES = Takes.REWARD

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        if not isinstance(problem.observations, Box) or isinstance(problem.space, Choice):
            raise InputError(f"{type(self).__name__} needs a task of continuous steps")
        self.sees, self.does = problem.observations, problem.space

    def seen(self, observations: NDArray[Any]) -> Floats:
        return self.sees.normalise(observations).astype(np.float32, order="C")

    @abstractmethod
    def arrays(self) -> State:
        """Its whole state, as the very arrays that it works on."""

    def state(self) -> State:
        return {name: array.copy() for name, array in self.arrays().items()}

    def restore(self, state: State) -> None:
        for name, array in self.arrays().items():
            if name not in state or state[name].shape != array.shape:
                raise InputError(
                    "the run's learner has other sizes than this rig and these settings"
                )
            array[...] = state[name]


def named(prefix: str, arrays: State) -> State:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}
