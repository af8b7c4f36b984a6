"""A desk's masks by ray casting, which is several times quicker than drawing them with PyBullet."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.geometry import UNIT_CUBE
from trialtree.core.spaces import Array
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.primitives import Primitive

NEAR = 0.05
"""Nothing is seen that is closer to the camera, in metres."""
CORNERS = np.vstack([2 * UNIT_CUBE.T, np.ones(8)])
Floats = NDArray[np.float32]


class RayCaster:
    """Finds the part that each pixel shows. Each primitive is a stretched unit cube or cylinder."""

    def __init__(self, desk: Desk) -> None:
        self._primitives = {name: part.primitives for name, part in desk.parts.items()}
        self._labels = desk.labels
        self._stretches = {
            name: np.array([_stretch(primitive) for primitive in primitives])
            for name, primitives in self._primitives.items()
        }

    def mask(self, transforms: Mapping[str, Array], camera: PinholeCamera) -> Image:
        """Each pixel's class, shape (rows, columns), with these parts at these 4×4 poses."""
        width, height = map(round, camera.intrinsics.image_size)
        mask = np.zeros(height * width, np.uint8)
        if not transforms:
            return mask.reshape(height, width)
        shown = [(name, each) for name in transforms for each in self._primitives[name]]
        labels = np.array([self._labels[name] for name, _ in shown])
        is_cylinder = np.array([primitive.cylinder for _, primitive in shown])
        to_base = np.concatenate([at @ self._stretches[name] for name, at in transforms.items()])
        focal, (u, v) = camera.intrinsics.focal_px, camera.intrinsics.centre_px
        projection = np.array([[focal, 0, u, 0], [0, focal, v, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        to_image = projection @ camera.extrinsics @ to_base

        # There is a ray for each primitive and each pixel of its bounding rectangle.
        counts, columns, rows = _bounding_pixels(to_image, width, height)
        to_unit = np.linalg.inv(to_image)[:, :3].T.astype(np.float32)
        by_column, by_row, by_depth, origins = to_unit.repeat(counts, axis=2)
        directions = by_column * columns.astype(np.float32) + by_row * rows.astype(np.float32)
        directions += by_depth
        depths = _first_hits(origins, directions, np.flatnonzero(is_cylinder.repeat(counts)))

        hits = np.flatnonzero(depths > NEAR)
        pixels, depths = (rows * width + columns)[hits], depths[hits]
        nearest = np.full(len(mask), np.inf, np.float32)
        np.minimum.at(nearest, pixels, depths)
        in_front = depths == nearest[pixels]
        mask[pixels[in_front]] = labels.repeat(counts)[hits[in_front]]
        return mask.reshape(height, width)


def _stretch(primitive: Primitive) -> Array:
    """The 4×4 transform from the cube between ±1 to a primitive, in its part's frame."""
    transform = np.diag([*primitive.half_extents, 1.0])
    transform[:3, 3] = primitive.centre
    return transform


def _bounding_pixels(to_image: Array, width: int, height: int) -> tuple[NDArray[np.intp], ...]:
    """How many pixels each primitive may cover, and then the columns and rows of them all."""
    corners = to_image[:, :3] @ CORNERS
    depths = corners[:, 2:]
    points = corners[:, :2] / np.maximum(depths, NEAR)
    size, in_front = (width, height), depths.min(axis=2) > NEAR
    first = np.where(in_front, np.ceil(points.min(axis=2)), 0).clip(0, size).astype(np.intp)
    end = np.where(in_front, np.ceil(points.max(axis=2)), size).clip(0, size).astype(np.intp)
    widths, heights = (end - first).T
    counts = widths * heights
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    down, across = np.divmod(within, widths.repeat(counts))
    return counts, first[:, 0].repeat(counts) + across, first[:, 1].repeat(counts) + down


@np.errstate(divide="ignore", invalid="ignore")
def _first_hits(origins: Floats, directions: Floats, cylinders: NDArray[np.intp]) -> Floats:
    """How far along each ray, (3, rays), it enters the unit cube or cylinder, or 0 if it misses."""
    middles, halves = -origins / directions, 1 / np.abs(directions)
    entries, exits = middles - halves, middles + halves
    # A cylinder's round wall takes the place of the cube's four sides.
    start, heading = origins[:2, cylinders], directions[:2, cylinders]
    square = (heading**2).sum(axis=0)
    middle = -(start * heading).sum(axis=0) / square
    half = np.sqrt((1 - ((start + middle * heading) ** 2).sum(axis=0)) / square)
    entries[:2, cylinders], exits[:2, cylinders] = middle - half, middle + half
    entry = entries.max(axis=0)
    return np.where(entry <= exits.min(axis=0), entry, np.float32(0))
