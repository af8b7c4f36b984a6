"""The camera interface."""

from abc import abstractmethod

from trialtree.core.frame import Frame
from trialtree.drivers.device import Device


class Camera(Device):
    """A camera that films all the time, whatever the tree does. A subclass writes `frames`."""

    moves = False

    @abstractmethod
    def frames(self, since: float) -> list[Frame]:
        """The recent frames, oldest first, taken at or after `since` on the rig's clock."""

    def stop(self) -> None:
        """A camera moves nothing."""
