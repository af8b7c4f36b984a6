"""An object's outline in one frame, and the shape measures that follow from its moments."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trialtree.core.spaces import Array


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A closed outline, in pixels or in metres, and when it was seen."""

    outline: Array
    """Its points in order, shape (n, 2)."""
    time: float = 0.0
    """In seconds, on the frames' clock."""

    @cached_property
    def _moments(self) -> dict[str, float]:
        # OpenCV takes float32, and calls an area under 1e-7 zero, so the outline is normalised.
        return dict(cv2.moments((self._offsets / self._extent).astype("f")))

    @cached_property
    def _offsets(self) -> Array:
        return np.asarray(self.outline - self.outline[0])

    @cached_property
    def _extent(self) -> float:
        return float(np.abs(self._offsets).max()) or 1.0

    @property
    def area(self) -> float:
        """The area inside the outline."""
        return self._moments["m00"] * self._extent**2

    @cached_property
    def centre(self) -> Array:
        """The centroid, shape (2,)."""
        moments = self._moments
        offset = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        return np.asarray(self.outline[0] + self._extent * offset)

    @cached_property
    def axis(self) -> float:
        """The long axis, in radians from the second coordinate's direction, within ±π/2.

        With (x, z) in metres and z up, this is the tilt from upright, anticlockwise.
        """
        moments = self._moments
        return math.atan2(-2 * moments["mu11"], moments["mu02"] - moments["mu20"]) / 2

    @property
    def rectangle(self) -> tuple[float, float]:
        """The length and the width of the rectangle that has the same second moments."""
        moments = self._moments
        # The covariance's eigenvalues are (mean ± spread) / area.
        mean = (moments["mu20"] + moments["mu02"]) / 2
        spread = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"])
        # The variance along a rectangle's side is a twelfth of that side squared.
        scale = self._extent * math.sqrt(12 / moments["m00"])
        return scale * math.sqrt(mean + spread), scale * math.sqrt(max(mean - spread, 0))

    @cached_property
    def aligned(self) -> Array:
        """The outline about its centroid, as (across, along) the long axis: shape (n, 2)."""
        cos, sin = math.cos(self.axis), math.sin(self.axis)
        return np.asarray((self.outline - self.centre) @ np.array([[cos, -sin], [sin, cos]]))

    @property
    def length(self) -> float:
        """Its extent along the long axis."""
        return float(np.ptp(self.aligned[:, 1]))

    @property
    def width(self) -> float:
        """Its extent across the long axis."""
        return float(np.ptp(self.aligned[:, 0]))

    @property
    def solidity(self) -> float:
        """Its area over its convex hull's, from 0 to 1."""
        hull = cv2.convexHull(self.outline.astype("f"))[:, 0]
        return self.area / Silhouette(hull.astype(float)).area


def half_turns_to(expected: float, axis: float) -> int:
    """Return how many half turns bring an axis, which is known modulo π, nearest to `expected`."""
    return round((expected - axis) / math.pi)
