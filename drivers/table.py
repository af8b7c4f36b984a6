"""Where feedback from a face comes from, in the table balance or any other task."""

from abc import ABC

from trialtree.drivers.camera import Camera
from trialtree.drivers.device import Device
from trialtree.drivers.operator import Operator


class FaceSource(Device, ABC):
    """A camera that sees the trainer, or an operator whose keys stand in for a face."""


FaceSource.register(Camera)  # type: ignore[type-abstract]
FaceSource.register(Operator)  # type: ignore[type-abstract]


class DrawnFaceCamera(Camera):
    """A simulated camera that shows drawn faces, which the shipped face models can read."""
