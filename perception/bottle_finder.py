"""Detecting the bottle's pose in one frame."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import BlobFinder
from trialtree.perception.colour import Colour
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.throwing.clicked import Clicked
from trialtree.perception.throwing.side_view import SideView

LENGTH_RATIOS = (0.8, 1.35)
"""The min and max of a blob's length over the body's.

Blur and perspective add to it, and a `body_length` that was measured with the cap takes from it.
"""
WIDTH_RATIOS = (0.65, 1.6)
"""The min and max of a blob's width over the body's."""
WINDOW_LENGTHS = 0.8
"""The search window's radius around the expected pixel, in body lengths."""


class BottleView(SideView):
    """The calibration of the side camera, and the bottle's colours and its sizes in metres."""

    body_colour: Colour | None = None
    cap_colour: Colour | None = None
    clicked: Clicked | None = None
    """Shows a bottle of any colour, or none. It is far slower than colours, and comes first."""
    body_length: PositiveFloat
    """The length of the bottle without its cap."""
    radius: PositiveFloat
    """The radius of its body."""
    cap_length: PositiveFloat
    cap_radius: PositiveFloat

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if not (self.clicked or (self.body_colour and self.cap_colour)):
            raise ValueError("needs body_colour and cap_colour, or else clicked")
        return self

    def clearance(self, z: Array, tilt: Array) -> Array:
        """Return the height of the bottle's lowest point, in metres.

        Args:
            z: The height of the middle of its body, in metres.
            tilt: Its angle from upright, in radians.
        """
        up, across = np.cos(tilt), np.abs(np.sin(tilt))
        body = self.body_length / 2 * np.abs(up) + self.radius * across
        cap = -(self.body_length / 2 + self.cap_length) * up + self.cap_radius * across
        return np.asarray(z - np.maximum(body, cap))


@dataclass(frozen=True)
class BottleDetection:
    """The bottle's pose in one frame. `x` and `z` are those of the body's middle, in metres."""

    time: float
    pixel: Array
    """The (u, v) of the body's middle."""
    x: float
    z: float
    axis: float
    """The body's tilt from upright in radians, which its contour gives only modulo π."""
    length: float
    """The body's apparent length, in metres."""
    cap_side: float
    """Positive if the cap is where `axis` points, negative if at the other end, 0 if unseen."""


class BottleFinder(BlobFinder):
    """Finds the bottle in the frames of one clip, in which it must have moved."""

    def __init__(self, view: BottleView, first: Frame, last: Frame) -> None:
        assert view.body_colour
        assert view.cap_colour
        super().__init__(view.body_colour, view.body_length * view.pixels_per_metre, first, last)
        self._cap_colour = view.cap_colour
        self._view = view

    def find(self, frame: Frame, near: Array | None = None) -> BottleDetection | None:
        """Return the bottle's pose in a frame, or None. The search begins at the pixel `near`."""
        for blob in self.blobs(frame, near, radius=WINDOW_LENGTHS * self._size):
            if pose := self._body_pose(blob.contour):
                cap_side = self._cap_side(blob.pixels_of(self._cap_colour), *pose)
                return BottleDetection(frame.time, blob.contour.mean(axis=0), *pose, cap_side)
        return None

    def _body_pose(self, contour: Array) -> tuple[float, float, float, float] | None:
        """Return a contour's x, z, axis and length from its moments, if it has the body's size."""
        body = Silhouette(self._view.to_plane(contour))
        if body.area <= 0:
            return None
        length, width = body.rectangle
        if not (
            LENGTH_RATIOS[0] < length / self._view.body_length < LENGTH_RATIOS[1]
            and WIDTH_RATIOS[0] < width / (2 * self._view.radius) < WIDTH_RATIOS[1]
        ):
            return None
        x, z = body.centre.tolist()
        return x, z, body.axis, length

    def _cap_side(self, cap_pixels: Array, x: float, z: float, axis: float, length: float) -> float:
        """Count the cap's pixels at the end where `axis` points, less those at the other end."""
        if not len(cap_pixels):
            return 0.0
        view = self._view
        offsets = view.to_plane(cap_pixels) - (x, z)
        along = offsets @ (-math.sin(axis), math.cos(axis))
        beyond_body = np.abs(along) - min(length, view.body_length) / 2
        on_cap = (beyond_body > 0) & (beyond_body < view.cap_length)
        on_cap &= np.abs(offsets @ (math.cos(axis), math.sin(axis))) < view.cap_radius
        return float(np.sign(along[on_cap]).sum())
