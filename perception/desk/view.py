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
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.things import Loose

WIDTH = 320
"""Pictures are shrunk to this many pixels across before they are segmented."""
TOP_VIEW = (32, 48)
"""The rows and columns of the grid over the desk that the learner sees."""
PALETTE = np.frombuffer(
    bytes.fromhex(
        "f3f4f6 1e3a8a 60a5fa 78350f f59e0b 14532d 4ade80 6b21a8 e879f9 dc2626 0d9488 facc15 831843"
        "a3e635 374151 fda4af 22d3ee 9a3412 a78bfa 65a30d db2777 0369a1 d6b98c 000000 9ca3af"
    ),
    np.uint8,
).reshape(-1, 3)
"""An RGB colour for each class of the largest desk, for showing masks."""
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
    """Each pixel's index in `Desk.classes`, shape (lanes, rows, columns)."""
    camera: PinholeCamera
    picture: Image | None = None
    """The colour picture that the first mask was segmented from, if it was."""

    def top_view(self, desk: Desk) -> Image:
        """The masks sampled on a grid over the desk, which is the same wherever the camera is.

        Returns:
            Shape (lanes, *TOP_VIEW). The first row is the furthest from the robot, the first column
            is on its left, and what the camera does not see is background.
        """
        (near, right), (far, left) = desk.bounds
        xs = np.linspace(far, near, TOP_VIEW[0])
        ys = np.linspace(left, right, TOP_VIEW[1])
        grid = np.stack(np.broadcast_arrays(xs[:, None], ys, desk.surface), axis=-1)
        u, v = np.rint(self.camera.project(grid)).astype(int).transpose(2, 0, 1)
        _, height, width = self.masks.shape
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        sampled = self.masks[:, v.clip(0, height - 1), u.clip(0, width - 1)]
        cells = np.where(inside, sampled, 0)

        # An object that could lie between the grid's points marks each cell that it has a pixel in.
        spacing = np.array([xs[0] - xs[1], ys[0] - ys[1]])
        thin = [desk.labels[t.body] for t in desk.of_kind(Loose) if t.size[1] < spacing.max()]
        for label in thin:
            lanes, v, u = np.nonzero(self.masks == label)
            points = self.camera.back_project(np.column_stack([u, v]).astype(float), desk.surface)
            indices = np.rint(((far, left) - points) / spacing).astype(int)
            on_grid = ((indices >= 0) & (indices < TOP_VIEW)).all(axis=1)
            cells[lanes[on_grid], *indices[on_grid].T] = label
        return cells
