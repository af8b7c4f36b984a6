"""What the search needs of a model of the task, whatever the task gives it to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from trialtree.core.spaces import Array
from trialtree.learners.forecast import Forecast

Cost = Callable[[Array], Array]
"""From (m, parameters) points, (m,) numbers of which less is better."""


class Surrogate(ABC):
    """A posterior over what trials give.

    Attributes:
        anchors: (k, parameters), past trials from the best of which a search starts.
        radius: How far it may go from there in each parameter, as a share of its range.
        jitter: The deviation of the noise on an exploring trial, in the same unit.
    """

    anchors: Array
    radius: float
    jitter: float = 0.0

    @abstractmethod
    def expected_cost(self, context: Array) -> Cost:
        """What the best guess minimises."""

    @abstractmethod
    def acquisition(self, context: Array) -> Cost:
        """What the next trial minimises."""

    @abstractmethod
    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        """What it expects at each of (m, parameters) points, by the name of the quantity."""
