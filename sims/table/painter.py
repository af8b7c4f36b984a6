"""Drawing a few boxes by the painter's algorithm, with the geometry of all worked out at once.

It takes a tenth of the time of the scene's depth buffer, and is right where no box enters another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.geometry import UNIT_CUBE
from trialtree.core.images import SUBPIXEL_BITS, fixed_point
from trialtree.core.spaces import Array
from trialtree.perception.camera import PinholeCamera
from trialtree.sims.scene.renderer import NEAR, clip_to_frustum

CORNERS = np.column_stack([UNIT_CUBE, np.ones(8)])
FACES = np.array(
    [(4, 5, 7, 6), (2, 3, 7, 6), (1, 3, 7, 5), (0, 1, 3, 2), (0, 1, 5, 4), (0, 2, 6, 4)]
)
"""The corners around the faces toward +x, +y and +z, and then those toward −x, −y and −z."""
AMBIENT, DIFFUSE = 0.6, 0.35


class Box(NamedTuple):
    """A coloured box."""

    size: Sequence[float]
    """In metres, along its own x, y and z."""
    colour: Sequence[float]
    """RGB, from 0 to 1."""
    pose: Array
    """The 4×4 transform from its centre's frame."""


def paint(boxes: Sequence[Box], camera: PinholeCamera, light: Array, gains: Array) -> Image:
    """A BGR image of boxes before a white backdrop. The first, the floor, is behind all others.

    Args:
        boxes: What to draw.
        camera: It has no distortion.
        light: The direction toward a distant light.
        gains: The camera's gain in each BGR channel.
    """
    sizes, colours, poses = (np.array(column) for column in zip(*boxes, strict=True))
    scaled = poses * np.append(sizes, np.ones((len(boxes), 1)), axis=1)[:, None]
    corners = (camera.intrinsics.matrix @ camera.extrinsics[:3] @ scaled @ CORNERS.T).swapaxes(1, 2)
    outlines = corners[:, FACES]  # Homogeneous pixels, of shape (boxes, 6, 4, 3).
    axes = poses[:, :3, :3].swapaxes(1, 2)
    normals = np.hstack([axes, -axes])
    to_camera = camera.pose[:3, 3] - poses[:, :3, 3]
    facing = (normals @ to_camera[..., None])[..., 0] > np.hstack([sizes, sizes]) / 2
    size = width, height = tuple(map(round, camera.intrinsics.image_size))
    frustum = np.array([(1, 0, 1), (0, 1, 1), (-1, 0, width), (0, -1, height)])
    shown = facing & (outlines @ frustum.T > 0).any(axis=2).all(axis=2)

    lit = AMBIENT + DIFFUSE * np.maximum(normals @ light / np.linalg.norm(light), 0)
    shades = (255 * gains * lit[..., None] * colours[:, None, ::-1]).tolist()
    whole = (outlines[..., 2] > NEAR).all(axis=2)
    pixels = _to_pixels(outlines)
    distances = np.square(to_camera).sum(axis=1)
    distances[0] = np.inf
    order = np.argsort(-distances)
    image = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(image, (0, 0), size, (255 * gains).tolist(), cv2.FILLED)
    for rank, face in np.argwhere(shown[order]).tolist():
        box = order[rank]
        outline = pixels[box, face]
        if not whole[box, face]:
            outline = _to_pixels(clip_to_frustum(outlines[box, face], size))
        if len(outline):
            cv2.fillConvexPoly(image, outline, shades[box][face], cv2.LINE_8, SUBPIXEL_BITS)
    return image


def _to_pixels(homogeneous: Array) -> np.ndarray:
    return fixed_point(homogeneous[..., :2] / np.maximum(homogeneous[..., 2:], NEAR))
