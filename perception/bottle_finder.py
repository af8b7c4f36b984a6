"""Finding the bottle in one frame."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from pydantic import PositiveFloat

from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.colour import Colour, to_hsv
from trialtree.perception.side_view import SideView

# How far a blob may be from the body's size. Blur and perspective only ever add to it.
LENGTH_RATIOS = (0.85, 1.35)
WIDTH_RATIOS = (0.65, 1.6)
CHANGED_PIXEL = 28
UNMOVED_SHARE = 0.8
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
    cap_side: float
    """Above zero if the cap is where `axis` points, and below zero if at the other end."""


class BottleFinder:
    """Finds the bottle in the frames of one clip, in which it must have moved."""

    def __init__(self, view: BottleView, first: Frame, last: Frame) -> None:
        self._view = view
        self._length_px = view.body_length * view.pixels_per_metre
        self._background = first.image()
        before, after = (
            cast(Image, cv2.dilate(view.body_colour.mask(to_hsv(image)), np.ones((5, 5), np.uint8)))
            for image in (self._background, last.image())
        )
        # Whatever has the bottle's colour and stays put is furniture.
        self._furniture = _blobs_inside(before, after) | _blobs_inside(after, before)

    def find(self, frame: Frame, near: Array | None = None) -> Sighting | None:
        """Look around the pixel `near` first, which is much quicker, and then everywhere."""
        image = frame.image()
        if near is not None:
            reach = WINDOW_LENGTHS * self._length_px
            left, top = (max(round(value - reach), 0) for value in near)
            right, bottom = (max(round(value + reach), 0) for value in near)
            if sighting := self._search(frame.time, image, slice(top, bottom), slice(left, right)):
                return sighting
        return self._search(frame.time, image, slice(0, None), slice(0, None))

    def in_view(self, pixel: Array) -> bool:
        height, width, _ = self._background.shape
        return bool(0 <= pixel[0] < width and 0 <= pixel[1] < height)

    def _search(self, time: float, image: Image, rows: slice, columns: slice) -> Sighting | None:
        window = image[rows, columns]
        if not window.size:
            return None
        hsv = to_hsv(window)
        mask = self._view.body_colour.mask(hsv)
        if cv2.countNonZero(furniture := self._furniture[rows, columns]):
            change = cv2.absdiff(window, self._background[rows, columns])
            unchanged = cast(Image, cv2.inRange(change, (0, 0, 0), (CHANGED_PIXEL,) * 3))
            mask &= ~(furniture & unchanged)
        corner = np.array([columns.start, rows.start], dtype=float)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        for outline in sorted(outlines, key=len, reverse=True):
            if len(outline) < self._length_px:
                break
            left, top, width, height = cv2.boundingRect(outline)
            if min(left, top, mask.shape[1] - left - width, mask.shape[0] - top - height) == 0:
                continue  # Cut off by the edge.
            pixels = outline.reshape(-1, 2) + corner
            if pose := self._body_pose(pixels):
                found = cv2.findNonZero(self._view.cap_colour.mask(hsv))
                cap = np.empty((0, 2)) if found is None else found.reshape(-1, 2) + corner
                return Sighting(time, pixels.mean(axis=0), *pose, self._cap_side(cap, *pose))
        return None

    def _body_pose(self, outline: Array) -> tuple[float, float, float] | None:
        """The middle and the axis of an outline that has the body's size."""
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
        return moments["m10"] / area / 1000, moments["m01"] / area / 1000, axis

    def _cap_side(self, cap_pixels: Array, x: float, z: float, axis: float) -> float:
        if not len(cap_pixels):
            return 0.0
        view = self._view
        offsets = view.to_plane(cap_pixels) - (x, z)
        along = offsets @ (-math.sin(axis), math.cos(axis))
        beyond_body = np.abs(along) - view.body_length / 2
        on_cap = (beyond_body > 0) & (beyond_body < view.cap_length)
        on_cap &= np.abs(offsets @ (math.cos(axis), math.sin(axis))) < view.cap_radius
        return float(np.sign(along[on_cap]).sum())


def _blobs_inside(mask: Image, other: Image) -> Image:
    """The blobs of one mask that lie all but wholly within another."""
    if not (overlap := (mask & other) > 0).any():
        return np.zeros_like(mask)
    count, labels = cv2.connectedComponents(mask)
    areas = np.bincount(labels[mask > 0], minlength=count)
    shared = np.bincount(labels[overlap], minlength=count)
    inside = np.where(shared > UNMOVED_SHARE * areas, 255, 0).astype(np.uint8)
    return inside[labels.astype(np.intp)]
