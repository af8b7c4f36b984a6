"""The interface of a Franka Emika Panda, with its limits and its geometry."""

from abc import abstractmethod
from functools import reduce
from typing import Annotated, ClassVar, final

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device

JOINT_RANGE = Box(
    tuple(f"joint {number}" for number in range(1, 8)),
    np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]),
    np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]),
)
MAX_SPEEDS = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
START_POSE = np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1])
LINKS = [
    (0, 0, 0.333),
    (-1, 0, 0),
    (1, 0, 0.316),
    (1, 0.0825, 0),
    (-1, -0.0825, 0.384),
    (1, 0, 0),
    (1, 0.088, 0.107),
]
"""Craig's Denavit-Hartenberg twist (in quarter turns), length and offset, up to the flange."""


class ManipulatorSettings(Config):
    pace: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of the robot's top speed, acceleration and jerk."""


class Manipulator(Device):
    """A seven-joint Panda that moves from pose to pose."""

    Settings: ClassVar[type[Config]] = ManipulatorSettings
    settings: ManipulatorSettings

    @property
    @abstractmethod
    def angles(self) -> Array: ...

    @property
    @abstractmethod
    def moving(self) -> bool: ...

    @final
    def move_to(self, angles: Array) -> Command:
        if self.moving:
            raise LimitError("the arm is still moving")
        JOINT_RANGE.require(angles)
        return self._move_to(angles)

    @abstractmethod
    def _move_to(self, angles: Array) -> Command: ...


def flange_pose(angles: Array) -> Array:
    """The 4×4 transform from the flange's frame to the base's."""

    def link(angle: float, quarters: float, length: float, offset: float) -> Array:
        c, s, twist_c, twist_s = np.cos(angle), np.sin(angle), 1 - abs(quarters), quarters
        return np.array(
            [
                [c, -s, 0, length],
                [s * twist_c, c * twist_c, -twist_s, -twist_s * offset],
                [s * twist_s, c * twist_s, twist_c, twist_c * offset],
                [0, 0, 0, 1],
            ]
        )

    return reduce(np.matmul, (link(a, *row) for a, row in zip(angles, LINKS, strict=True)))
