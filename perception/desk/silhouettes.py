"""Pose estimation: a known shape is moved until its silhouette fits its pixels in a mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.geometry import Pose, transform_points
from trialtree.core.images import SUBPIXEL_BITS, fixed_point
from trialtree.core.spaces import Array
from trialtree.perception.camera import PinholeCamera, scale_pixels
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.masks import Mask

SUPERSAMPLING = 4
"""Silhouettes are drawn this many times finer than the mask."""
WINDOW_MARGIN = 16
"""The pixels around a part's own that are compared too."""
MAX_EDGE_DISTANCE = 3.0
"""In pixels. One that is further from the outline counts no more."""
INITIAL_STEP = 0.008
"""The compass search's first step size, in metres."""
STEP_SIZES = 5
"""How many sizes of step it takes, each half of the last."""
MAX_STEPS = 20
"""The max number of steps of each size."""


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A rigid part's shape and its pixels, to be compared at any 4×4 pose of the part.

    Pixels of other parts do not count, since those may hide this one.
    """

    hulls: list[Array]
    """The vertices of each of its convex pieces, in its own frame."""
    camera: PinholeCamera
    origin: Array
    """The pixel at the top left of the window that is compared."""
    weights: Array
    """For each fine pixel of that window: its distance inside the outline, or minus that outside.

    So a shape that is a little too large or small still fits best when it is centred.
    """

    @classmethod
    def of(
        cls, primitives: Sequence[Primitive], own: Mask, background: Mask, camera: PinholeCamera
    ) -> Self:
        """A part's silhouette, given which pixels are its own and which are background."""
        left, top, width, height = cv2.boundingRect(own.astype(np.uint8))
        origin = np.maximum([left - WINDOW_MARGIN, top - WINDOW_MARGIN], 0)
        rows = slice(origin[1], top + height + WINDOW_MARGIN)
        columns = slice(origin[0], left + width + WINDOW_MARGIN)
        inside, outside = own[rows, columns], background[rows, columns] & own.any()
        weights = inside * _distance_to(outside) - outside * _distance_to(~outside)
        fine = cv2.resize(weights, None, fx=SUPERSAMPLING, fy=SUPERSAMPLING)
        return cls([part.vertices for part in primitives], camera, origin, cast(Array, fine))

    def covered_by(self, primitives: Sequence[Primitive]) -> Self:
        """Another shape, which would hide this one, and so loses by each pixel of this under it."""
        hulls = [part.vertices for part in primitives]
        return replace(self, hulls=hulls, weights=-np.maximum(self.weights, 0))

    def score(self, transform: Array) -> float:
        """How well it fits at a pose. Only the order of scores has a meaning."""
        drawn = self._draw(transform)
        return cv2.mean(self.weights, drawn)[0] * cv2.countNonZero(drawn)

    def iou(self, transform: Array) -> float:
        """The intersection over union of its pixels with what would be seen of it at a pose."""
        drawn, own = self._draw(transform) > 0, self.weights > 0
        union = int(np.sum(own | drawn & (self.weights < 0)))
        return int(np.sum(drawn & own)) / max(union, 1)

    def centroid(self, z: float) -> Pose:
        """The middle of its pixels, were they flat and at this height."""
        moments = cv2.moments((self.weights > 0).astype(np.uint8), binaryImage=True)
        middle = np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
        pixel = scale_pixels(middle, 1 / SUPERSAMPLING) + self.origin
        x, y = self.camera.back_project(pixel[None], z)[0].tolist()
        return Pose(x, y, z)

    def shift_onto_pixels(self, transform: Array) -> Array:
        """The x and y by which to move it from a pose, for its middle to be that of its pixels."""
        centre = transform @ np.append(np.vstack(self.hulls).mean(axis=0), 1)
        return np.asarray(self.centroid(centre[2]).point[:2] - centre[:2])

    def _draw(self, transform: Array) -> Image:
        points = transform_points(transform, np.vstack(self.hulls))
        fine = scale_pixels(self.camera.project(points) - self.origin, SUPERSAMPLING)
        vertices = fixed_point(fine)
        drawn, first = np.zeros(self.weights.shape, np.uint8), 0
        for hull in self.hulls:
            outline = cv2.convexHull(vertices[first : first + len(hull)])
            cv2.fillConvexPoly(drawn, outline, 1, shift=SUBPIXEL_BITS)
            first += len(hull)
        return drawn


def compass_search(score: Callable[[Array], float], start: Array, steps: Array) -> Array:
    """Climb to a local maximum of a score, with ever smaller steps.

    Args:
        score: Of a state, shape (n,).
        start: The first state.
        steps: The changes of state to try either way, for a step of one metre, shape (ways, n).
    """
    best, best_score = start, score(start)
    for size in INITIAL_STEP / 2.0 ** np.arange(STEP_SIZES):
        for _ in range(MAX_STEPS):
            neighbours = best + size * np.vstack([steps, -steps])
            scores = [score(neighbour) for neighbour in neighbours]
            if max(scores) <= best_score:
                break
            best, best_score = neighbours[np.argmax(scores)], max(scores)
    return best


def _distance_to(pixels: Mask) -> Array:
    """Each pixel's distance from the edge of these, up to `MAX_EDGE_DISTANCE`."""
    distance = cv2.distanceTransform((~pixels).astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(np.clip(distance - 0.5, 0, MAX_EDGE_DISTANCE), np.float32)
