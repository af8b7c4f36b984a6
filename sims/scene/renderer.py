"""A depth-buffered renderer of convex shapes, some twenty times as fast as PyBullet's."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import scipy

from trialtree.core.frame import Image
from trialtree.core.geometry import UNIT_CUBE, transform_points
from trialtree.core.images import SUBPIXEL_BITS, fixed_point
from trialtree.core.spaces import Array
from trialtree.drivers.robots.shapes import directions
from trialtree.perception.camera import PinholeCamera
from trialtree.sims.scene.shapes import Solid

NEAR = 0.005
"""Metres in front of the camera at which shapes are clipped."""
LIGHT = np.array([0.3, 0.2, 0.93])
AMBIENT = 0.72
BACKDROP = 70


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """A convex shape."""

    vertices: Array
    faces: list[np.ndarray]
    """The indices of each face's vertices, in order around it."""
    planes: Array
    """Each face's outward normal and offset, (faces, 4), with n·x + offset = 0."""

    @classmethod
    def around(cls, points: Array) -> "Polyhedron":
        """The convex hull of some points, (n, 3)."""
        hull = scipy.spatial.ConvexHull(points)
        planes, face_of = np.unique(hull.equations.round(7) + 0.0, axis=0, return_inverse=True)
        faces = []
        for index, plane in enumerate(planes):
            corners = np.unique(hull.simplices[face_of.ravel() == index])
            if len(corners) > 3:
                spokes = points[corners] - points[corners].mean(axis=0)
                angles = np.arctan2(spokes @ np.cross(plane[:3], spokes[0]), spokes @ spokes[0])
                corners = corners[np.argsort(angles)]
            faces.append(corners)
        return cls(points, faces, planes)


@dataclass(frozen=True, eq=False)
class Piece:
    """A coloured polyhedron in some frame."""

    shape: Polyhedron
    pose: Array
    """The 4×4 transform from the shape's frame. It may scale the axes."""
    colour: tuple[float, ...]
    opening: bool = False
    """Whether it is the mouth of a hole, through which what is behind it can be seen."""

    @classmethod
    def of(cls, solid: Solid) -> "Piece":
        """The piece that shows a solid."""
        return cls(_unit_shape(solid.kind), solid.pose * (*solid.size, 1), solid.colour)

    def moved(self, pose: Array) -> "Piece":
        """The same piece in the frame in which its own has this pose."""
        return Piece(self.shape, pose @ self.pose, self.colour, self.opening)

    @property
    def points(self) -> Array:
        """Its vertices, (n, 3)."""
        return transform_points(self.pose, self.shape.vertices)


@cache
def _unit_shape(kind: str) -> Polyhedron:
    if kind == "sphere":
        return Polyhedron.around(directions(100) / 2)
    if kind == "box":
        return Polyhedron.around(UNIT_CUBE)
    turns = np.linspace(0, math.tau, 24, endpoint=False)
    rims = [(math.cos(turn), math.sin(turn), z) for turn in turns for z in (-1, 1)]
    return Polyhedron.around(np.array(rims) / 2)


class Canvas:
    """An ideal camera's picture and its depth buffer, on which pieces are drawn in any order."""

    def __init__(self, camera: PinholeCamera) -> None:
        self._camera = camera
        self._matrix = camera.intrinsics.matrix
        self._size = width, height = tuple(map(round, camera.intrinsics.image_size))
        self.image: Image = np.full((height, width, 3), BACKDROP, np.uint8)
        self._inverse_depth = np.zeros((height, width), np.float32)

    def copy(self) -> "Canvas":
        """Return a canvas with the same picture, to draw more on."""
        other = copy(self)
        other.image, other._inverse_depth = self.image.copy(), self._inverse_depth.copy()
        return other

    def draw(self, pieces: Iterable[Piece]) -> "Canvas":
        """Draw pieces that are in the bench frame, openings first, and return the canvas."""
        for piece in sorted(pieces, key=lambda piece: not piece.opening):
            self._draw(piece)
        return self

    def _draw(self, piece: Piece) -> None:
        pose = self._camera.extrinsics @ piece.pose
        points = transform_points(pose, piece.shape.vertices) @ self._matrix.T
        in_front = points[:, 2] > NEAR
        if not in_front.any():
            return
        whole = in_front.all()
        low, high = np.zeros(2, int), np.array(self._size)
        if whole:
            pixels = points[:, :2] / points[:, 2:]
            low = np.maximum(pixels.min(axis=0) - 1, low).astype(int)
            high = np.minimum(pixels.max(axis=0) + 2, high).astype(int)
            if (low >= high).any():
                return
        planes = piece.shape.planes @ np.linalg.inv(pose)
        facing = np.flatnonzero(planes[:, 3] > 1e-9)
        planes = planes[facing]
        if whole:
            corners = fixed_point(pixels - low)
            outlines = [corners[piece.shape.faces[face]] for face in facing]
        else:
            clipped = [
                clip_to_frustum(points[piece.shape.faces[face]], self._size) for face in facing
            ]
            outlines = [fixed_point(face[:, :2] / face[:, 2:]) for face in clipped]
        face_at = np.zeros((high - low)[::-1], np.uint8)
        for number, outline in enumerate(outlines, 1):
            if len(outline):
                cv2.fillConvexPoly(face_at, outline, (number,), cv2.LINE_8, SUBPIXEL_BITS)
        left, top, width, height = cv2.boundingRect(face_at)
        if width:
            face_at = face_at[top : top + height, left : left + width]
            nearest = 1 / max(points[:, 2].min(), NEAR)
            self._shade(piece, planes, face_at, low + np.array([left, top]), nearest)

    def _shade(
        self, piece: Piece, planes: Array, face_at: Image, corner: np.ndarray, nearest: float
    ) -> None:
        """Paint the pixels of numbered faces, where they are in front of what is there."""
        rows = slice(corner[1], corner[1] + face_at.shape[0])
        columns = slice(corner[0], corner[0] + face_at.shape[1])
        numbered = slice(1, len(planes) + 1)
        # On a plane, inverse depth is affine in the pixel's coordinates.
        affine = np.zeros((3, 256), np.float32)
        affine[:, numbered] = (-planes[:, :3] / planes[:, 3:] @ np.linalg.inv(self._matrix)).T
        per_u, per_v, constant = (cv2.LUT(face_at, table) for table in affine)
        per_u *= np.arange(columns.start, columns.stop, dtype=np.float32)
        per_v *= np.arange(rows.start, rows.stop, dtype=np.float32)[:, None]
        inverse_depth = np.minimum(per_u + per_v + constant, np.float32(nearest))
        buffer = self._inverse_depth[rows, columns]
        visible = (inverse_depth > buffer).view(np.uint8)
        cv2.copyTo(inverse_depth * np.float32(not piece.opening), visible, buffer)

        normals = planes[:, :3] @ self._camera.extrinsics[:3, :3]
        lit = normals @ LIGHT / np.linalg.norm(normals, axis=1)
        palette = np.zeros((256, 1, 3), np.uint8)
        palette[numbered, 0] = np.outer(AMBIENT + (1 - AMBIENT) * lit, piece.colour[::-1]) * 255
        colours = cv2.LUT(cv2.merge([face_at] * 3), palette)
        cv2.copyTo(colours, visible, self.image[rows, columns])


def clip_to_frustum(polygon: Array, size: tuple[int, ...]) -> Array:
    """Clip a polygon of homogeneous pixels, (n, 3), to just outside the camera's frustum."""
    sides = [(0, 0, 1, -NEAR), (1, 0, 2, 0), (0, 1, 2, 0), (-1, 0, size[0], 0), (0, -1, size[1], 0)]
    for *normal, offset in sides:
        margins = (polygon @ normal + offset).tolist()
        if min(margins, default=0) >= 0:
            continue
        kept = []
        for index, margin in enumerate(margins):
            if (margins[index - 1] < 0) != (margin < 0):
                share = margin / (margin - margins[index - 1])
                kept.append(polygon[index] + share * (polygon[index - 1] - polygon[index]))
            if margin >= 0:
                kept.append(polygon[index])
        polygon = np.reshape(kept, (-1, 3))
    return polygon
