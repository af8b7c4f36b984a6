"""The base of the NumPy learners for continuous actions, whose networks are too small for torch."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Box, Choice
from trialtree.learners.learner import Actor, State, Takes
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Floats


class Controller(Actor):
    """An actor that works on observations and actions scaled to run from −1 to 1.

    A subclass writes `act`, `observe` and `arrays`, and gets `state` and `restore` from the last.
    """

    TAKES = Takes.REWARD

    def __init__(self, problem: Problem, settings: Config, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        if not isinstance(problem.observations, Box) or isinstance(problem.space, Choice):
            raise InputError(f"{type(self).__name__} needs a task of continuous steps")
        self.observation_space, self.action_space = problem.observations, problem.space

    def normalise(self, observations: NDArray[Any]) -> Floats:
        """Observations as a network takes them: from −1 to 1, in single precision."""
        return self.observation_space.normalise(observations).astype(np.float32, order="C")

    @abstractmethod
    def arrays(self) -> State:
        """The arrays that hold its state. They are not copies: `restore` writes into them."""

    def state(self) -> State:
        return {name: array.copy() for name, array in self.arrays().items()}

    def restore(self, state: State) -> None:
        for name, array in self.arrays().items():
            if name not in state or state[name].shape != array.shape:
                raise InputError(
                    "the run's learner has other sizes than this rig and these settings"
                )
            array[...] = state[name]
