"""A camera on the robot's wrist, and a mask together with where it was seen from."""

from dataclasses import dataclass
from typing import Annotated, Self, cast

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import Desk

WIDTH = 320
"""Pictures are shrunk to this many pixels across before anything looks at them."""
TOP_VIEW = (32, 48)
"""The rows and columns of what the planner sees."""
Row = tuple[float, float, float, float]
Pixels = Annotated[int, Field(ge=16, le=16_384)]


class WristCamera(Config):
    """As `trialtree calibrate hand-eye` writes it."""

    size_px: tuple[Pixels, Pixels]
    focal_px: PositiveFloat
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)
    camera_on_flange: tuple[Row, Row, Row, Row]

    @model_validator(mode="after")
    def _is_rigid(self) -> Self:
        turn = np.array(self.camera_on_flange)[:3, :3]
        rotates = np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0
        if not rotates or self.camera_on_flange[3] != (0, 0, 0, 1):
            raise ValueError("camera_on_flange should be a rotation and a shift, as a 4×4 matrix")
        return self

    def size(self, width: int) -> tuple[int, int]:
        return width, round(width * self.size_px[1] / self.size_px[0])

    def matrix(self, width: int) -> Array:
        """For the picture scaled to this width."""
        scale = width / self.size_px[0]
        u, v = (np.add(self.centre_px, 0.5) * scale - 0.5).tolist()
        return np.array([[self.focal_px * scale, 0, u], [0, self.focal_px * scale, v], [0, 0, 1]])

    def straighten(self, picture: Image) -> Image:
        """WIDTH across, and without the lens's distortion."""
        height, width, _ = picture.shape
        if abs(WIDTH * height / width - self.size(WIDTH)[1]) > 1:
            calibrated = "×".join(map(str, self.size_px))
            raise InputError(
                f"a picture of {width}×{height} is not the shape of size_px, {calibrated}"
            )
        small = cv2.resize(picture, self.size(WIDTH), interpolation=cv2.INTER_AREA)
        return cast(Image, cv2.undistort(small, self.matrix(WIDTH), np.array(self.distortion)))

    def projection(self, flange: Array, width: int) -> Array:
        """The 3×4 matrix from the robot's base frame to pixels."""
        return self.matrix(width) @ np.linalg.inv(flange @ self.camera_on_flange)[:3]


@dataclass(frozen=True, eq=False)
class View:
    masks: Image
    """One for each lane."""
    projection: Array
    picture: Image | None = None
    """What the first was segmented from, where it was."""

    def pixels(self, points: Array) -> Array:
        seen = points @ self.projection[:, :3].T + self.projection[:, 3]
        return np.asarray(seen[..., :2] / seen[..., 2:])

    def points(self, pixels: Array, z: float) -> Array:
        """The x and y at which these pixels meet a level plane."""
        plane = np.column_stack([self.projection[:, :2], self.projection[:, 2:] @ (z, 1)])
        found = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(plane).T
        return np.asarray(found[:, :2] / found[:, 2:])

    def from_above(self, desk: Desk) -> Image:
        """The masks on a grid over the desk, which is the same wherever the camera is."""
        corners = np.vstack([area.points() for area in desk.footprints.values()]) / 1000
        (near, right), (far, left) = corners.min(axis=0), corners.max(axis=0)
        rows, columns = np.linspace(far, near, TOP_VIEW[0]), np.linspace(left, right, TOP_VIEW[1])
        grid = np.stack(np.broadcast_arrays(rows[:, None], columns, desk.surface), axis=-1)
        u, v = np.rint(self.pixels(grid)).astype(int).transpose(2, 0, 1)
        _, height, width = self.masks.shape
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        return cast(Image, self.masks[:, v * inside, u * inside] * inside)
