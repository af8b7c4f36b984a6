"""The camera interface."""

from abc import abstractmethod

from trialtree.core.frame import Frame
from trialtree.drivers.device import Device


class Camera(Device):
    """Films all the time, whatever the tree is doing, and keeps the recent frames."""

    moves = False

    @abstractmethod
    def frames(self, since: float) -> list[Frame]:
        """The frames taken from `since` until now, oldest first."""

    def stop(self) -> None:
        """A camera moves nothing."""
