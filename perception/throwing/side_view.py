"""From pixels to metres, for a camera that looks squarely at the plane of a throw."""

from functools import cached_property
from typing import Self

import cv2
import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array

Pixel = tuple[float, float]
MAX_ASPECT_ERROR = 0.01
MAX_CENTRE_OFFSET = 0.075
"""How far a lens's centre may be from the picture's, as a share of the picture's side."""


class SideView(Config):
    """The lens, in OpenCV's model, and two marks on the table in the plane of the throw."""

    size_px: tuple[PositiveInt, PositiveInt] | None = None
    """The width and height of the calibrated picture. Without it, `centre_px` is its middle."""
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

    def fitted_to(self, image: Image) -> Self:
        """This calibration for pictures of the size of `image`, rescaled if need be.

        Raises:
            InputError: The picture has another shape, or the calibrated size is unknown.
        """
        size = np.array(image.shape[1::-1])
        calibrated = np.array(self.size_px or 2 * np.array(self.centre_px) + 1)
        scale = size / calibrated
        if (scale == 1).all():
            return self
        # A centre such as 335.5 was given as the very middle. A measured one is only near it.
        known = self.size_px is not None or (calibrated % 2 == 0).all()
        if known and abs(scale[0] / scale[1] - 1) < MAX_ASPECT_ERROR:
            centre, *marks = (np.array([self.centre_px, *self.table_marks_px]) + 0.5) * scale - 0.5
            rescaled = {
                "size_px": size.tolist(),
                "focal_px": self.focal_px * scale.mean(),
                "centre_px": centre.tolist(),
                "table_marks_px": np.array(marks).tolist(),
            }
            return self.model_validate(self.model_dump() | rescaled)
        given, wanted = ("{:.0f}×{:.0f}".format(*sides) for sides in (size, calibrated))
        if self.size_px:
            raise InputError(f"a picture of {given} is not the shape of size_px, {wanted}")
        if (np.abs(calibrated - size) / 2 > MAX_CENTRE_OFFSET * size).any():
            raise InputError(
                f"a picture of {given} does not fit the calibration, whose centre_px is that of "
                f"about {wanted}. Set its size_px to the calibrated size, or calibrate anew"
            )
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
