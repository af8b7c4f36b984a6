"""The Franka Emika Panda's limits and forward kinematics."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.drivers.arm import Arm, ArmSettings


class DhLink(NamedTuple):
    """One link in Craig's modified Denavit-Hartenberg convention."""

    twist: int
    """In quarter turns: −1, 0 or 1."""
    length: float
    """In metres, along the common normal."""
    offset: float
    """In metres, along the joint's axis."""

    def transform(self, angle: float) -> Array:
        """The 4×4 transform from this link's frame to the last one's, at an angle in radians."""
        cos, sin = np.cos(angle), np.sin(angle)
        twist_cos, twist_sin = 1 - abs(self.twist), self.twist  # Exact for quarter turns.
        return np.array(
            [
                [cos, -sin, 0, self.length],
                [sin * twist_cos, cos * twist_cos, -twist_sin, -twist_sin * self.offset],
                [sin * twist_sin, cos * twist_sin, twist_cos, twist_cos * self.offset],
                [0, 0, 0, 1],
            ]
        )


JOINT_RANGE = Box(
    tuple(f"joint {number}" for number in range(1, 8)),
    np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]),
    np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]),
)
"""In radians."""
MAX_SPEEDS = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
"""In radians a second."""
START_POSE = np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1])
"""The maker's ready configuration, in radians."""
LINKS = [
    DhLink(0, 0, 0.333),
    DhLink(-1, 0, 0),
    DhLink(1, 0, 0.316),
    DhLink(1, 0.0825, 0),
    DhLink(-1, -0.0825, 0.384),
    DhLink(1, 0, 0),
    DhLink(1, 0.088, 0.107),
]
"""From the base to the flange."""


class PandaArmSettings(ArmSettings):
    """The settings of any Panda, real or simulated."""

    model: str = "panda"


class PandaArm(Arm):
    """A Panda, real or simulated. Skills that use its kinematics ask for this interface."""

    Settings = PandaArmSettings


def flange_pose(angles: Array) -> Array:
    """The 4×4 transform from the flange's frame to the base's, for seven angles in radians."""
    transforms = (link.transform(angle) for link, angle in zip(LINKS, angles, strict=True))
    return reduce(np.matmul, transforms)
