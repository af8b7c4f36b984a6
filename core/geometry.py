"""Poses, rigid transforms and angles, in metres and radians. x is forward, y left and z up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from trialtree.core.spaces import Array

Triple = Sequence[float] | Array
UNIT_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))
"""The corners of a cube with edges of 1 about the origin, (8, 3)."""


@dataclass(frozen=True)
class Pose:
    """The pose of something upright: a position, and a rotation about the vertical."""

    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.0
    """Radians from x to its own forward direction."""

    @property
    def point(self) -> Array:
        """The position, shape (3,)."""
        return np.array([self.x, self.y, self.z])

    @property
    def matrix(self) -> Array:
        """The 4×4 transform from this pose's frame to the base's."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[c, -s, 0, self.x], [s, c, 0, self.y], [0, 0, 1, self.z], [0, 0, 0, 1]])

    def moved(self, ahead: float = 0, left: float = 0, up: float = 0, turn: float = 0) -> "Pose":
        """The pose after a translation along its own axes, and then a turn to the left."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + c * ahead - s * left, self.y + s * ahead + c * left
        return Pose(x, y, self.z + up, self.yaw + turn)

    def offset(self, other: "Pose") -> tuple[float, float, float, float]:
        """The other pose in this one's frame: the `ahead, left, up, turn` that `moved` takes."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        x, y = other.x - self.x, other.y - self.y
        return c * x + s * y, c * y - s * x, other.z - self.z, other.yaw - self.yaw

    def distance(self, other: "Pose") -> float:
        """The horizontal distance to another pose."""
        return math.hypot(other.x - self.x, other.y - self.y)


def transform(position: Triple = (0, 0, 0), rpy: Triple = (0, 0, 0)) -> Array:
    """The 4×4 transform with this translation, and these radians about the fixed x, y and z."""
    x, y, z = position
    cr, cp, cy = map(math.cos, rpy)
    sr, sp, sy = map(math.sin, rpy)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y],
            [-sp, cp * sr, cp * cr, z],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def transform_points(pose: Array, points: Array) -> Array:
    """Points of shape (..., 3), taken from a 4×4 pose's frame to its parent's."""
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def line_angle(turn: float) -> float:
    """Wrap an angle into ±π/2, for something that looks the same after half a turn."""
    return math.remainder(turn, math.pi)


def wrapped(angles: Array) -> Array:
    """Wrap angles, in radians, into ±π."""
    return np.asarray(angles - math.tau * np.rint(angles / math.tau))
