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
    camera: Camera, clock: Clock, after: float = 0, name: str = "camera"
) -> Generator[Command, None, Image]:
    """Yield waits until the camera has a new frame, and return its picture.

    Args:
        camera: The camera to wait for.
        clock: The rig's clock.
        after: The picture is taken at least this many seconds from now.
        name: What to call the camera in an error.

    Raises:
        DeviceError: If no frame comes within `FRAME_TIMEOUT_SECONDS` of that time.
    """
    since = clock.now() + after
    while not (frames := camera.frames(since)):
        if clock.now() >= since + FRAME_TIMEOUT_SECONDS:
            raise DeviceError(f"the {name} gave no picture in {FRAME_TIMEOUT_SECONDS:g} s")
        yield timer(clock, clock.now() + FRAME_POLL_SECONDS)
    return frames[-1].image()
