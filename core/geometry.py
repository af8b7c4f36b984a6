"""Places in a robot's base frame: x forward, y left, z up."""

import math
from dataclasses import dataclass

import numpy as np

from trialtree.core.spaces import Array


@dataclass(frozen=True)
class Pose:
    """An upright pose."""

    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.0
    """Radians from x to its own forward direction."""

    @property
    def point(self) -> Array:
        return np.array([self.x, self.y, self.z])

    @property
    def matrix(self) -> Array:
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[c, -s, 0, self.x], [s, c, 0, self.y], [0, 0, 1, self.z], [0, 0, 0, 1]])

    def moved(self, ahead: float = 0, left: float = 0, up: float = 0, turn: float = 0) -> "Pose":
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + c * ahead - s * left, self.y + s * ahead + c * left
        return Pose(x, y, self.z + up, self.yaw + turn)

    def offset(self, other: "Pose") -> tuple[float, float, float, float]:
        """What `moved` needs to get from here to there."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        x, y = other.x - self.x, other.y - self.y
        return c * x + s * y, c * y - s * x, other.z - self.z, other.yaw - self.yaw

    def distance(self, other: "Pose") -> float:
        """As seen from above."""
        return math.hypot(other.x - self.x, other.y - self.y)


def line_angle(turn: float) -> float:
    """A turn of something that looks the same from both ends, within a quarter turn of zero."""
    return math.remainder(turn, math.pi)
