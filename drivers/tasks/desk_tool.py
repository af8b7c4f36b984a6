"""The gripper of the tidy-up, which always points down, and where its fingertips are on any arm."""

import math

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.model import RobotModel, tool_down
from trialtree.drivers.robots.panda import PandaArm, flange_pose

MAX_TILT = math.radians(1)
"""From pointing down, for a pose to count as reached."""


class Tool(Config):
    """A parallel gripper's sizes, in metres. The defaults are a Robotiq 2F-85's.

    The fingertips' frame lies between them, with z pointing back up the tool. They close along y.
    """

    length: PositiveFloat = 0.16
    """From the flange to the fingertips."""
    turn_deg: float = 45.0
    """On a Panda: joint 7's angle when joint 1 is at zero and the fingers close along y."""
    stroke: PositiveFloat = 0.085
    """The gap between the open fingers."""
    finger_width: PositiveFloat = 0.022
    finger_thickness: PositiveFloat = 0.012
    finger_length: PositiveFloat = 0.06

    @property
    def on_flange(self) -> Array:
        """The fingertips' 4×4 pose in the flange's frame."""
        return tool_down((0, 0, self.length), -math.radians(self.turn_deg))

    def flange(self, fingertips: Array) -> Array:
        """The flange's 4×4 pose, given that of the fingertips."""
        return np.asarray(fingertips @ np.linalg.inv(self.on_flange))


class Fingertips:
    """The kinematics of an arm's fingertips, in the bench frame.

    Args:
        model: The arm.
        on_panda: The tool on a Panda's flange, which its model need not have. Without it, the
            fingertips are the model's.
    """

    def __init__(self, model: RobotModel, on_panda: Tool | None = None) -> None:
        self._model = model
        self._on_tcp = tool_down((0, 0, model.fingertip_length))
        if on_panda:
            tips = model.base @ flange_pose(model.home) @ on_panda.on_flange
            self._on_tcp = np.linalg.inv(model.forward(model.home)) @ tips

    @classmethod
    def of(cls, arm: Arm, tool: Tool) -> "Fingertips":
        """The fingertips of an arm, to which a rig's calibration gives this tool."""
        return cls(arm.model, tool if isinstance(arm, PandaArm) else None)

    def transform(self, angles: Array) -> Array:
        """Their 4×4 pose at joint angles in radians."""
        return np.asarray(self._model.forward(angles) @ self._on_tcp)

    def pose(self, angles: Array) -> Pose:
        """Their position and yaw at joint angles in radians."""
        return _upright(self.transform(angles))

    def tcp(self, pose: Pose) -> Pose:
        """The position and yaw of the model's tool centre point, when they are at a pose."""
        return _upright(pose.matrix @ np.linalg.inv(self._on_tcp))

    def angles(self, pose: Pose) -> Array:
        """The joint angles near home at which they point straight down at a pose.

        Raises:
            LimitError: If there are none.
        """
        angles = self._model.inverse(pose.matrix @ np.linalg.inv(self._on_tcp))
        if self.transform(angles)[2, 2] < math.cos(MAX_TILT):
            where = f"({pose.x:.3f}, {pose.y:.3f}, {pose.z:.3f})"
            raise LimitError(f"the arm cannot point straight down at {where}")
        return angles

    def require_reach(self, pose: Pose) -> None:
        """Raise LimitError unless they can get to a pose, either way round."""
        target = pose.matrix @ np.linalg.inv(self._on_tcp)
        try:
            self._model.inverse(target)
        except LimitError:
            self._model.inverse(target @ np.diag([-1, -1, 1, 1]))


def _upright(transform: Array) -> Pose:
    x, y, z = transform[:3, 3].tolist()
    return Pose(x, y, z, math.atan2(transform[1, 0], transform[0, 0]))
