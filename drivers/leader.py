"""The interface of a leader arm, which a person moves to show a motion to another arm."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class Leader(Device):
    """A passive arm with the same joints as its follower. It is only ever read."""

    moves = False

    @property
    @abstractmethod
    def angles(self) -> Array:
        """Its joint angles in radians, shape (joints,)."""

    @property
    @abstractmethod
    def opening(self) -> float:
        """Its trigger, from 0 (closed) to 1 (open)."""

    def stop(self) -> None:
        """A leader moves nothing."""


@runtime_checkable
class Follower(Protocol):
    """An arm that can be teleoperated."""

    def track(self, target: Callable[[], Array]) -> Command:
        """Keep moving towards the angles `target()`, until the command is cancelled.

        The arm stays within its limits, and waits where going on would make it collide.
        """
