"""From pixels to metres, for a camera that looks squarely at the plane of a throw."""

from functools import cached_property
from typing import Self

import cv2
import numpy as np
from pydantic import PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.spaces import Array

Pixel = tuple[float, float]


class SideView(Config):
    """The lens, in OpenCV's model, and two marks on the table in the plane of the throw."""

    focal_px: PositiveFloat
    centre_px: Pixel
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)
    """k1, k2, p1, p2, k3."""
    table_marks_px: tuple[Pixel, Pixel]
    """The second mark lies forward of the first, the way that the arm throws."""
    marks_apart: PositiveFloat

    @model_validator(mode="after")
    def _marks_lie_side_by_side(self) -> Self:
        across, down = np.abs(np.subtract(*self.table_marks_px))
        if across <= down:
            raise ValueError("table_marks_px must lie side by side in the picture")
        return self

    def to_plane(self, pixels: Array) -> Array:
        """For each row of (u, v), the metres forward of the first mark and above the table."""
        origin, axes = self._table_frame
        return (self._rays(pixels) - origin) @ axes.T

    @cached_property
    def pixels_per_metre(self) -> float:
        """In the middle of the picture."""
        return float(self.focal_px / np.linalg.norm(self._table_frame[1][0]))

    @cached_property
    def _table_frame(self) -> tuple[Array, Array]:
        first, second = self._rays(np.array(self.table_marks_px))
        along = second - first
        forward = along * self.marks_apart / (along @ along)
        up = np.array([forward[1], -forward[0]]) * np.sign(forward[0])
        return first, np.array([forward, up])

    def _rays(self, pixels: Array) -> Array:
        rays = (pixels - self.centre_px) / self.focal_px
        if any(self.distortion):
            straight = cv2.undistortPoints(rays[:, None], np.eye(3), np.array(self.distortion))
            return np.asarray(straight, dtype=float).reshape(-1, 2)
        return rays
