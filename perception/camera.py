"""The pinhole camera model with lens distortion, in OpenCV's conventions.

The camera's frame has x to the right, y down and z along the optical axis. A pixel is (u, v), to
the right and down, and (0, 0) is the middle of the top left pixel.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, PositiveInt

from trialtree.core.config import Config
from trialtree.core.frame import Image
from trialtree.core.geometry import transform_points
from trialtree.core.spaces import Array

Pixel = tuple[float, float]
Distortion = tuple[float, float, float, float, float]
NO_DISTORTION: Distortion = (0, 0, 0, 0, 0)


def scale_pixels(pixels: ArrayLike, scale: ArrayLike) -> Array:
    """Return where pixels, (..., 2), lie in the image resized by a factor, or one per axis."""
    # An image grows from its corner, which is half a pixel from the origin.
    return np.asarray(np.add(pixels, 0.5) * np.asarray(scale) - 0.5)


class Intrinsics(Config):
    """A camera's intrinsic parameters. Its pixels are square."""

    size_px: tuple[PositiveInt, PositiveInt] | None = None
    """The width and height of the calibrated image. Without it, `centre_px` is its middle."""
    focal_px: PositiveFloat
    """The focal length, in pixels."""
    centre_px: Pixel
    """The principal point: the pixel on the optical axis."""
    distortion: Distortion = NO_DISTORTION
    """OpenCV's distortion coefficients: k1, k2, p1, p2, k3."""

    @property
    def image_size(self) -> tuple[float, float]:
        """The width and height in pixels: `size_px`, or else what `centre_px` is the middle of."""
        u, v = self.centre_px
        return self.size_px or (2 * u + 1, 2 * v + 1)

    @property
    def matrix(self) -> Array:
        """The 3×3 camera matrix K."""
        u, v = self.centre_px
        return np.array([[self.focal_px, 0, u], [0, self.focal_px, v], [0, 0, 1]])

    def scaled(self, scale: ArrayLike) -> "Intrinsics":
        """Return the intrinsics of the same image, resized.

        Args:
            scale: The new size over the old one: one factor, or two nearly equal ones for the
                width and the height.
        """
        return Intrinsics(
            size_px=np.rint(np.multiply(self.image_size, scale)).astype(int).tolist(),
            focal_px=self.focal_px * np.asarray(scale).mean(),
            centre_px=scale_pixels(self.centre_px, scale).tolist(),
            distortion=self.distortion,
        )

    def project(self, points: Array) -> Array:
        """Return the pixels, (..., 2), of points in the camera's frame, (..., 3)."""
        if not any(self.distortion):
            return np.asarray(points[..., :2] / points[..., 2:] * self.focal_px + self.centre_px)
        zero = np.zeros(3)
        pixels, _ = cv2.projectPoints(
            points.reshape(-1, 3).astype(float), zero, zero, self.matrix, np.array(self.distortion)
        )
        return np.asarray(pixels, dtype=float).reshape(*points.shape[:-1], 2)

    def back_project(self, pixels: Array) -> Array:
        """Return the ray of each pixel, (..., 2), as normalised image coordinates (x/z, y/z)."""
        rays = np.asarray((pixels - self.centre_px) / self.focal_px, dtype=float)
        if not any(self.distortion):
            return rays
        ideal = cv2.undistortPoints(rays.reshape(-1, 1, 2), np.eye(3), np.array(self.distortion))
        return np.asarray(ideal, dtype=float).reshape(rays.shape)

    def undistort(self, image: Image) -> Image:
        """Return an image of the calibrated size as a lens without distortion would show it."""
        return cast(Image, cv2.undistort(image, self.matrix, np.array(self.distortion)))

    def undistorted(self) -> "Intrinsics":
        """Return the intrinsics of the images that `undistort` gives."""
        return Intrinsics(size_px=self.size_px, focal_px=self.focal_px, centre_px=self.centre_px)


@dataclass(frozen=True, eq=False)
class PinholeCamera:
    """A calibrated camera at a known pose in the world. Lengths are in metres."""

    intrinsics: Intrinsics
    pose: Array
    """The 4×4 transform from the camera's frame to the world's."""

    @cached_property
    def extrinsics(self) -> Array:
        """The 4×4 transform from the world's frame to the camera's."""
        return np.asarray(np.linalg.inv(self.pose), dtype=float)

    def project(self, points: Array) -> Array:
        """Return the pixels, (..., 2), of points in the world, (..., 3)."""
        return self.intrinsics.project(transform_points(self.extrinsics, points))

    def back_project(self, pixels: Array, z: float) -> Array:
        """Return the world's (x, y) where the rays of pixels, (..., 2), meet the height `z`."""
        rotation, origin = self.pose[:3, :3], self.pose[:3, 3]
        directions = self.intrinsics.back_project(pixels) @ rotation[:, :2].T + rotation[:, 2]
        depths = (z - origin[2]) / directions[..., 2:]
        return np.asarray(origin[:2] + depths * directions[..., :2])
