"""A wrist camera's calibration, and masks together with the camera that saw them."""

from dataclasses import dataclass
from typing import Annotated, Self, cast

import cv2
import numpy as np
from pydantic import Field, model_validator

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.camera import Intrinsics, PinholeCamera
from trialtree.perception.desk.dimensions import MILLIMETRES, Desk

WIDTH = 320
"""Pictures are shrunk to this many pixels across before they are segmented."""
TOP_VIEW = (32, 48)
"""The rows and columns of the grid over the desk that the learner sees."""
Row = tuple[float, float, float, float]
Pixels = Annotated[int, Field(ge=16, le=16_384)]


class WristCamera(Intrinsics):
    """A camera on the arm's flange, as `trialtree calibrate hand-eye` measures it."""

    size_px: tuple[Pixels, Pixels]
    """The width and height of the calibrated picture."""
    camera_on_flange: tuple[Row, Row, Row, Row]
    """The 4×4 transform from the camera's frame to the flange's, in metres."""

    @model_validator(mode="after")
    def _is_rigid(self) -> Self:
        rotation = np.array(self.camera_on_flange)[:3, :3]
        orthonormal = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)
        is_rotation = orthonormal and np.linalg.det(rotation) > 0
        if not is_rotation or self.camera_on_flange[3] != (0, 0, 0, 1):
            raise ValueError("camera_on_flange should be a rotation and a shift, as a 4×4 matrix")
        return self

    def rectify(self, picture: Image) -> Image:
        """Shrink a picture to `WIDTH` across, and remove the lens's distortion.

        Raises:
            InputError: If its aspect ratio is not that of the calibration.
        """
        intrinsics = self._at_width(WIDTH)
        height, width, _ = picture.shape
        if abs(WIDTH * height / width - intrinsics.image_size[1]) > 1:
            calibrated = "×".join(map(str, self.size_px))
            raise InputError(
                f"a picture of {width}×{height} is not the shape of size_px, {calibrated}"
            )
        small = cv2.resize(picture, intrinsics.size_px, interpolation=cv2.INTER_AREA)
        return intrinsics.undistort(cast(Image, small))

    def camera_at(self, flange: Array, width: int) -> PinholeCamera:
        """The camera of rectified pictures, in the robot's base frame.

        Args:
            flange: The flange's 4×4 pose in the base frame.
            width: The pictures' width in pixels.
        """
        return PinholeCamera(self._at_width(width).undistorted(), flange @ self.camera_on_flange)

    def _at_width(self, width: int) -> Intrinsics:
        return self.scaled(width / self.size_px[0])


@dataclass(frozen=True, eq=False)
class View:
    """A mask of each lane's desk, and the camera that they were seen through."""

    masks: Image
    """Each pixel's `DeskClass`, shape (lanes, rows, columns)."""
    camera: PinholeCamera
    picture: Image | None = None
    """The colour picture that the first mask was segmented from, if it was."""

    def top_view(self, desk: Desk) -> Image:
        """The masks sampled on a grid over the desk, which is the same wherever the camera is.

        Returns:
            Shape (lanes, *TOP_VIEW). The first row is the furthest from the robot, the first column
            is on its left, and what the camera does not see is background.
        """
        corners = np.vstack([area.points() for area in desk.footprints.values()]) / MILLIMETRES
        (near, right), (far, left) = corners.min(axis=0), corners.max(axis=0)
        xs = np.linspace(far, near, TOP_VIEW[0])
        ys = np.linspace(left, right, TOP_VIEW[1])
        grid = np.stack(np.broadcast_arrays(xs[:, None], ys, desk.surface), axis=-1)
        u, v = np.rint(self.camera.project(grid)).astype(int).transpose(2, 0, 1)
        _, height, width = self.masks.shape
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        sampled = self.masks[:, v.clip(0, height - 1), u.clip(0, width - 1)]
        return np.where(inside, sampled, 0)
