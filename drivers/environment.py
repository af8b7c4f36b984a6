"""The interface of a stepped environment, such as Gymnasium's. Arrays have a row for each lane."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box, Pictures
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


@dataclass(frozen=True)
class StepResult:
    """What came of an action."""

    observations: NDArray[Any]
    rewards: Array
    terminated: NDArray[np.bool_]
    """The episode reached an end, beyond which nothing has value."""
    truncated: NDArray[np.bool_]
    """The episode was only cut short, by a time limit say."""
    successes: NDArray[np.bool_] | None
    """None where nothing defines a success."""


class Environment(Device):
    """A world that waits for each action, and answers with an observation and a reward."""

    actions: Box
    observations: Box | Pictures

    @abstractmethod
    def read(self) -> StepResult:
        """What came of the last step, or before the first what there is to see."""

    @final
    def step(self, actions: Array) -> Command:
        """A lane that has ended ignores its action."""
        if actions.shape[1:] != self.actions.low.shape or not np.isfinite(actions).all():
            raise LimitError(f"it needs {len(self.actions)} finite numbers for each lane")
        return self._step(actions.clip(self.actions.low, self.actions.high))

    @abstractmethod
    def _step(self, actions: Array) -> Command: ...
