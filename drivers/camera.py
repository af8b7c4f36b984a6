"""The camera interface."""

from abc import abstractmethod
from collections.abc import Generator

from trialtree.core.clock import Clock
from trialtree.core.errors import DeviceError
from trialtree.core.frame import Frame, Image
from trialtree.drivers.command import Command, timer
from trialtree.drivers.device import Device

FRAME_POLL_SECONDS = 0.01
FRAME_TIMEOUT_SECONDS = 5.0


class Camera(Device):
    """A camera that films all the time, whatever the tree does. A subclass writes `frames`."""

    moves = False

    @abstractmethod
    def frames(self, since: float) -> list[Frame]:
        """The recent frames, oldest first, taken at or after `since` on the rig's clock."""

    def stop(self) -> None:
        """A camera moves nothing."""


def wait_for_picture(
    camera: Camera, clock: Clock, after: float = 0
) -> Generator[Command, None, Image]:
    """Yield waits until the camera has a new frame, and return its picture.

    Args:
        camera: The camera to wait for.
        clock: The rig's clock.
        after: The picture is taken at least this many seconds from now.

    Raises:
        DeviceError: If no frame comes within `FRAME_TIMEOUT_SECONDS` of that time.
    """
    since, role = clock.now() + after, camera.rig_role or "camera"
    while not (frames := camera.frames(since)):
        if clock.now() >= since + FRAME_TIMEOUT_SECONDS:
            error = DeviceError(f"the {role} gave no picture in {FRAME_TIMEOUT_SECONDS:g} s")
            error.role = role
            raise error
        yield timer(clock, clock.now() + FRAME_POLL_SECONDS)
    return frames[-1].image()
