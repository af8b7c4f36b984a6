"""From pixels to metres, for a camera that looks squarely at the plane of a throw."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.camera import Intrinsics, Pixel, scale_pixels

MAX_ASPECT_ERROR = 0.01
"""How far two aspect ratios may differ, as a fraction, and still count as the same."""
MAX_CENTRE_OFFSET = 0.075
"""How far the principal point may be from the image's middle, as a fraction of its side."""


class SideView(Intrinsics):
    """A side camera's intrinsics, and two marks on the table that give its extrinsics.

    The marks lie in the plane of the throw. The first is that plane's origin, x runs forward
    through the second, and z is up.
    """

    table_marks_px: tuple[Pixel, Pixel]
    """The marks' pixels. The second lies forward of the first, the way that the arm throws."""
    marks_apart: PositiveFloat
    """The distance between the marks, in metres."""

    @model_validator(mode="after")
    def _marks_lie_side_by_side(self) -> Self:
        across, down = np.abs(np.subtract(*self.table_marks_px))
        if across <= down:
            raise ValueError("table_marks_px must lie side by side in the picture")
        return self

    def fitted_to(self, image: Image) -> Self:
        """Return this calibration for images of the size of `image`, rescaled if need be.

        Raises:
            InputError: The image has another aspect ratio, or the calibrated size is unknown.
        """
        size = np.array(image.shape[1::-1])
        calibrated = np.array(self.image_size)
        scale = size / calibrated
        if (scale == 1).all():
            return self
        # A centre such as 335.5 was given as the very middle. A measured one is only near it.
        size_is_known = self.size_px is not None or (calibrated % 2 == 0).all()
        if size_is_known and abs(scale[0] / scale[1] - 1) < MAX_ASPECT_ERROR:
            marks = {"table_marks_px": scale_pixels(self.table_marks_px, scale).tolist()}
            return self.model_validate(self.model_dump() | self.scaled(scale).model_dump() | marks)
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
        """Back-project pixels, (n, 2), to (x, z) in the plane of the throw, in metres."""
        origin, axes = self._table_frame
        return (self.back_project(pixels) - origin) @ axes.T

    @cached_property
    def pixels_per_metre(self) -> float:
        """The scale of the plane of the throw, in the middle of the image."""
        _, (forward, _) = self._table_frame
        return float(self.focal_px / np.linalg.norm(forward))

    @cached_property
    def _table_frame(self) -> tuple[Array, Array]:
        """The first mark's ray, and the 2×2 map from a difference of rays to metres."""
        first, second = self.back_project(np.array(self.table_marks_px))
        along = second - first
        forward = along * self.marks_apart / (along @ along)
        up = np.array([forward[1], -forward[0]]) * np.sign(forward[0])
        return first, np.array([forward, up])
