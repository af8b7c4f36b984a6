"""The interface of a stepped environment, such as Gymnasium's. Arrays have a row for each lane."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from trialtree.core.arrays import all_finite
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box, Pictures
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


@dataclass
class StepResult:
    """The outcome of one step. Each array has a row for each lane."""

    observations: NDArray[Any]
    rewards: Array
    terminated: NDArray[np.bool_]
    """The episode reached an end, beyond which nothing has value."""
    truncated: NDArray[np.bool_]
    """The episode was only cut short, by a time limit say."""
    successes: NDArray[np.bool_] | None
    """None where nothing defines a success."""
    feedback: Array | None = None
    """The part of each reward that a trainer gave, for a learner that takes it apart."""


class Environment(Device):
    """A stepped environment, which answers each action with an observation and a reward.

    A subclass sets `actions` and `observations`, and writes `read`, `_step` and `stop`.
    """

    actions: Box
    """The action space."""
    observations: Box | Pictures
    """The observation space."""

    @abstractmethod
    def read(self) -> StepResult:
        """The result of the last step, or before the first step the initial observations."""

    @final
    def step(self, actions: Array) -> Command:
        """Take one step with actions of shape (lanes, len(actions)), clipped to their bounds.

        A lane whose episode has ended ignores its action.
        """
        if actions.shape[1:] != self.actions.low.shape or not all_finite(actions):
            raise LimitError(f"it needs {len(self.actions)} finite numbers for each lane")
        return self._step(self.actions.clip(actions))

    @abstractmethod
    def _step(self, actions: Array) -> Command:
        """Take a step whose actions have been checked."""
