"""USB cameras, through OpenCV."""

from typing import Annotated, ClassVar, Literal, cast

import cv2
from pydantic import Field, NonNegativeInt

from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.core.frame import Image
from trialtree.drivers.streaming import StreamingCamera, StreamSettings

Pixels = Annotated[int, Field(ge=16, le=8192)]


class WebcamSettings(StreamSettings):
    device: NonNegativeInt | Annotated[str, Field(pattern=r"^/dev/")] = 0
    """OpenCV's number for it, or a path such as /dev/video0."""
    width: Pixels = 640
    height: Pixels = 480
    format: Literal["YUYV", "MJPG"] = "MJPG"


class ZedSettings(WebcamSettings):
    width: Pixels = 1344
    """Of both eyes together."""
    height: Pixels = 376
    fps: Annotated[float, Field(ge=1, le=100)] = 100
    format: Literal["YUYV", "MJPG"] = "YUYV"
    half: Literal["left", "right"] = "left"
    """Of the frame. That the left half is the left eye is unconfirmed."""


class KinectSettings(WebcamSettings):
    width: Pixels = 1280
    height: Pixels = 720


class Webcam(StreamingCamera):
    """Any USB camera that OpenCV can open."""

    Settings: ClassVar[type[Config]] = WebcamSettings
    settings: WebcamSettings
    _capture: cv2.VideoCapture | None = None

    def _open(self) -> None:
        settings = self.settings
        self._capture = capture = cv2.VideoCapture(settings.device)
        if not capture.isOpened():
            raise DeviceError(
                f"camera {settings.device} does not open: it is not plugged in, or another program "
                "has it. `trialtree doctor` lists the cameras"
            )
        # In this order, since each may reset those after it.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*settings.format))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        capture.set(cv2.CAP_PROP_FPS, settings.fps)
        if 0 < (fps := capture.get(cv2.CAP_PROP_FPS)) < 0.9 * settings.fps:
            raise DeviceError(f"it offers {fps:g} fps, not {settings.fps:g}. Is it on USB 3?")

    def _grab(self) -> tuple[float | None, Image]:
        assert self._capture
        grabbed, image = self._capture.read()
        if not grabbed:
            raise DeviceError("it stopped sending frames. Check its cable")
        (height, width, _), settings = image.shape, self.settings
        if (width, height) != (settings.width, settings.height):
            raise DeviceError(f"it gives {width}×{height}, not {settings.width}×{settings.height}")
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC)
        return stamp / 1000 if stamp > 0 else None, cast(Image, image)

    def _close(self) -> None:
        if self._capture:
            self._capture.release()


class Zed(Webcam):
    """One eye of a ZED stereo camera, at 100 fps."""

    Settings = ZedSettings
    settings: ZedSettings

    def _grab(self) -> tuple[float | None, Image]:
        stamp, both = super()._grab()
        middle = self.settings.width // 2
        return stamp, (
            both[:, :middle] if self.settings.half == "left" else both[:, middle:]
        ).copy()


class AzureKinect(Webcam):
    """The colour camera of an Azure Kinect, which needs no SDK."""

    Settings = KinectSettings
