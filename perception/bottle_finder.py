"""Finding the bottle in one frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import PositiveFloat

from trialtree.core.frame import Frame
from trialtree.core.spaces import Array
from trialtree.perception.blobs import BlobFinder
from trialtree.perception.colour import Colour
from trialtree.perception.throwing.side_view import SideView

# How far a blob may be from the body's size. Blur and perspective add to it, and a body_length
# that was measured with the cap takes from it.
LENGTH_RATIOS = (0.8, 1.35)
WIDTH_RATIOS = (0.65, 1.6)
WINDOW_LENGTHS = 0.8


class BottleView(SideView):
    """How this rig's camera sees this bottle. The sizes are in metres."""

    body_colour: Colour
    cap_colour: Colour
    body_length: PositiveFloat
    radius: PositiveFloat
    cap_length: PositiveFloat
    cap_radius: PositiveFloat

    def clearance(self, z: Array, tilt: Array) -> Array:
        """The height of the bottle's lowest point, given that of its body's middle."""
        up, across = np.cos(tilt), np.abs(np.sin(tilt))
        body = self.body_length / 2 * np.abs(up) + self.radius * across
        cap = -(self.body_length / 2 + self.cap_length) * up + self.cap_radius * across
        return np.asarray(z - np.maximum(body, cap))


@dataclass(frozen=True)
class Sighting:
    time: float
    pixel: Array
    x: float
    z: float
    axis: float
    """The body's tilt from upright, which its outline gives only to within half a turn."""
    length: float
    """The body's, as seen, in metres."""
    cap_side: float
    """Above zero if the cap is where `axis` points, and below zero if at the other end."""


class BottleFinder(BlobFinder):
    """Finds the bottle in the frames of one clip, in which it must have moved."""

    def __init__(self, view: BottleView, first: Frame, last: Frame) -> None:
        super().__init__(view.body_colour, view.body_length * view.pixels_per_metre, first, last)
        self._view = view

    def find(self, frame: Frame, near: Array | None = None) -> Sighting | None:
        for blob in self.blobs(frame, near, reach=WINDOW_LENGTHS * self._size):
            if pose := self._body_pose(blob.outline):
                cap_side = self._cap_side(blob.pixels_of(self._view.cap_colour), *pose)
                return Sighting(frame.time, blob.outline.mean(axis=0), *pose, cap_side)
        return None

    def _body_pose(self, outline: Array) -> tuple[float, float, float, float] | None:
        """The middle, the axis and the length of an outline that has the body's size."""
        millimetres = 1000 * self._view.to_plane(outline)
        moments = cv2.moments(millimetres.astype(np.float32))
        if (area := moments["m00"]) <= 0:
            return None
        xx, xz, zz = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
        mean, spread = (xx + zz) / 2, math.hypot((zz - xx) / 2, xz)
        # The variance along a rectangle's side is a twelfth of that side squared.
        length, width = (math.sqrt(12 * max(mean + sign * spread, 0)) / 1000 for sign in (1, -1))
        if not (
            LENGTH_RATIOS[0] < length / self._view.body_length < LENGTH_RATIOS[1]
            and WIDTH_RATIOS[0] < width / (2 * self._view.radius) < WIDTH_RATIOS[1]
        ):
            return None
        axis = math.atan2(-2 * xz, zz - xx) / 2
        return moments["m10"] / area / 1000, moments["m01"] / area / 1000, axis, length

    def _cap_side(self, cap_pixels: Array, x: float, z: float, axis: float, length: float) -> float:
        if not len(cap_pixels):
            return 0.0
        view = self._view
        offsets = view.to_plane(cap_pixels) - (x, z)
        along = offsets @ (-math.sin(axis), math.cos(axis))
        beyond_body = np.abs(along) - min(length, view.body_length) / 2
        on_cap = (beyond_body > 0) & (beyond_body < view.cap_length)
        on_cap &= np.abs(offsets @ (math.cos(axis), math.sin(axis))) < view.cap_radius
        return float(np.sign(along[on_cap]).sum())
