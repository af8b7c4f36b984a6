"""USB cameras, through OpenCV."""

import os
import re
from typing import Annotated, ClassVar, Literal, cast

import cv2
from pydantic import Field, NonNegativeInt

from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LinkError
from trialtree.core.frame import Image
from trialtree.drivers.hardware.cameras.streaming import (
    BadFrameError,
    Grab,
    StreamingCamera,
    StreamSettings,
)

Pixels = Annotated[int, Field(ge=16, le=8192)]


class WebcamSettings(StreamSettings):
    """Which USB camera to open, and in which mode."""

    device: NonNegativeInt | Annotated[str, Field(pattern=r"^/dev/")] = 0
    """A path in /dev/v4l/by-id, or OpenCV's number, which can change when it is plugged in."""
    width: Pixels = 640
    height: Pixels = 480
    format: Literal["YUYV", "MJPG"] = "MJPG"


class ZedSettings(WebcamSettings):
    """A ZED's fastest mode, and which eye to keep."""

    width: Pixels = 1344
    """The width of both eyes together."""
    height: Pixels = 376
    fps: Annotated[float, Field(ge=1, le=100)] = 100
    format: Literal["YUYV", "MJPG"] = "YUYV"
    half: Literal["left", "right"] = "left"
    """Which half of the frame to keep. That the left half is the left eye is unconfirmed."""


class KinectSettings(WebcamSettings):
    """An Azure Kinect's smallest colour mode."""

    width: Pixels = 1280
    height: Pixels = 720


class Webcam(StreamingCamera):
    """Any USB camera that OpenCV can open."""

    Settings: ClassVar[type[Config]] = WebcamSettings
    settings: WebcamSettings
    _capture: cv2.VideoCapture | None = None

    def _open(self) -> None:
        settings = self.settings
        self._capture = capture = cv2.VideoCapture(_source(settings.device))
        if not capture.isOpened():
            raise LinkError(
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

    def _grab(self) -> Grab:
        assert self._capture
        try:
            grabbed, image = self._capture.read()
        except cv2.error:  # How some versions report a damaged JPEG.
            grabbed = False
        if not grabbed:
            raise BadFrameError("it stopped sending frames. Check its cable")
        (height, width, _), settings = image.shape, self.settings
        if (width, height) != (settings.width, settings.height):
            error = BadFrameError if self._frames else DeviceError
            raise error(f"it gives {width}×{height}, not {settings.width}×{settings.height}")
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC)
        return Grab(stamp / 1000 if stamp > 0 else None, cast(Image, image))

    def _close(self) -> None:
        if self._capture:
            self._capture.release()


class Zed(Webcam):
    """One eye of a ZED stereo camera, at 100 fps."""

    Settings = ZedSettings
    settings: ZedSettings

    def _grab(self) -> Grab:
        both, middle = super()._grab(), self.settings.width // 2
        half = slice(None, middle) if self.settings.half == "left" else slice(middle, None)
        return both._replace(image=both.image[:, half].copy())


class AzureKinect(Webcam):
    """The colour camera of an Azure Kinect, which needs no SDK."""

    Settings = KinectSettings


def _source(device: int | str) -> int | str:
    """The number of the camera that a path leads to. OpenCV would first try a path as a file."""
    node = isinstance(device, str) and re.fullmatch(r"/dev/video(\d+)", os.path.realpath(device))
    return int(node[1]) if node else device
