"""The calibration of a bench: where its cameras are, and how its objects are recognised.

The bench frame has z up, and the bench's surface at z = 0. Lengths are in metres.
"""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from trialtree.core.config import Config
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.perception.camera import Intrinsics, PinholeCamera
from trialtree.perception.colour import Colour

Vector = tuple[float, float, float]


class CameraCalibration(Intrinsics):
    """A camera's intrinsics and its pose: in the bench frame, or in the frame of an arm's tool."""

    position: Vector
    """Its optical centre."""
    rpy_deg: Vector | None = None
    """Its orientation, as roll, pitch and yaw about the fixed x, y and z, as in a URDF."""
    look_at: Vector | None = None
    """Without `rpy_deg`: a point on its optical axis. The picture is then upright, and if the
    camera looks along z, its top is towards x."""
    arm: str | None = None
    """The role of the arm whose tool carries it. None if it is fixed."""

    @model_validator(mode="after")
    def _has_one_orientation(self) -> Self:
        if self.rpy_deg is None and self.look_at is None:
            raise ValueError("give the camera's orientation by either rpy_deg or look_at")
        if self.look_at == self.position:
            raise ValueError("look_at must differ from position")
        return self

    @property
    def mount(self) -> Array:
        """The 4×4 transform from the camera's frame to the bench's, or to the tool's."""
        if self.rpy_deg is not None:
            return transform(self.position, np.radians(self.rpy_deg))
        assert self.look_at is not None
        axis = np.subtract(self.look_at, self.position)
        right = np.cross(axis, (0, 0, 1) if axis[:2].any() else (1, 0, 0))
        axes = np.column_stack([right, np.cross(axis, right), axis])
        pose = np.eye(4)
        pose[:3, 3] = self.position
        pose[:3, :3] = axes / np.linalg.norm(axes, axis=0)
        return pose

    def pinhole(self, tool: Array | None = None) -> PinholeCamera:
        """Return the camera in the bench frame, given the tool's 4×4 pose if it is on one."""
        return PinholeCamera(self, self.mount if tool is None else tool @ self.mount)


class ObjectCalibration(Config):
    """How an object is recognised in a picture: by its colour, or as it was taught."""

    colour: Colour | None = None
    """Its colour. The largest patch of that colour is taken to be the object."""
    taught: Path | None = None
    """Instead of `colour`: a lesson with an object of this name, relative to the rig file."""
    height: float = 0.0
    """The height above the bench of the middle of what a camera sees of it: a ball's radius."""
    min_area_px: PositiveInt = 12
    """Anything that covers fewer pixels is not the object."""

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if (self.colour is None) == (self.taught is None):
            raise ValueError("say how the object is found, by either colour or taught")
        return self


class BenchCalibration(Config):
    """What the general skills know of a bench."""

    cameras: dict[str, CameraCalibration] = {}
    """Each camera, by its role."""
    objects: dict[str, ObjectCalibration] = {}
    """Each object that can be located, by the name that the tree calls it."""
