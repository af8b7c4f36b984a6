"""A gripper on the Panda's flange, which the tidy-up always points straight down."""

import math
from functools import lru_cache

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose, line_angle
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.model import tool_down
from trialtree.drivers.robots.panda import flange_model, flange_pose
from trialtree.drivers.robots.planning import plan_line
from trialtree.drivers.robots.trajectory import Trajectory

SHOULDER, ELBOW = 0.2, -2.0
"""The angles of joints 2 and 4 from which inverse kinematics starts, with the elbow up."""


class Tool(Config):
    """A parallel gripper's sizes, in metres. The defaults are a Robotiq 2F-85's.

    The tool centre point (TCP) lies between the fingertips. The fingers close along its y axis.
    """

    length: PositiveFloat = 0.16
    """From the flange to the TCP."""
    turn_deg: float = 45.0
    """Joint 7's angle when joint 1 is at zero and the fingers close along the base's y axis."""
    stroke: PositiveFloat = 0.085
    """The gap between the open fingers."""
    finger_width: PositiveFloat = 0.022
    finger_thickness: PositiveFloat = 0.012
    finger_length: PositiveFloat = 0.06

    def transform(self, angles: Array) -> Array:
        """The TCP's 4×4 pose in the base frame, with z pointing back up the tool.

        Args:
            angles: The joint angles in radians, shape (..., 7).
        """
        return flange_pose(angles) @ tool_down((0, 0, self.length), -math.radians(self.turn_deg))

    def pose(self, angles: Array) -> Pose:
        """The TCP's position and yaw in the base frame, at these joint angles."""
        transform = self.transform(angles)
        x, y, z = transform[:3, 3].tolist()
        return Pose(x, y, z, math.atan2(transform[1, 0], transform[0, 0]))

    def inverse_kinematics(self, pose: Pose, near_yaw: float | None = None) -> Array:
        """The seven joint angles that point the tool down at a pose.

        The solution has the elbow up, and joints 3 and 5 at zero so that the arm lies in a plane.

        Args:
            pose: Where the TCP should be.
            near_yaw: The fingers are symmetric, so two yaws half a turn apart will do. The one
                nearer to this is taken, or by default the one that faces away from the base.

        Raises:
            LimitError: If the pose is out of reach, or needs a joint beyond its range.
        """
        azimuth = math.atan2(pose.y, pose.x)
        preferred = 0.0 if near_yaw is None else math.remainder(near_yaw - azimuth, math.tau)
        relative_yaw = preferred + line_angle(pose.yaw - azimuth - preferred)

        turn = math.radians(self.turn_deg)
        flange = pose.x, pose.y, pose.z + self.length
        angles = _reach_in_plane(flange, azimuth + relative_yaw - turn, turn - relative_yaw)
        if angles is None:
            raise LimitError(f"the arm cannot reach ({pose.x:.2f}, {pose.y:.2f}, {pose.z:.2f})")
        return angles.copy()

    def plan_line(self, arm: Arm, start: Array, end: Pose) -> Trajectory:
        """The checked motion that takes the TCP from these angles straight to a pose.

        It turns the fingers the shorter way, since they are symmetric.

        Raises:
            LimitError: If it is out of reach, or not allowed.
        """
        yaw = self.pose(start).yaw
        goal = Pose(end.x, end.y, end.z, yaw + line_angle(end.yaw - yaw)).matrix
        # The model's own TCP lies on the same vertical axis, so its line is parallel.
        model = arm.model
        target = model.base @ goal @ np.linalg.inv(model.base @ self.transform(start))
        line = plan_line(model, start, target @ model.forward(start), pace=arm.settings.pace)
        arm.check(line)
        return line


@lru_cache(maxsize=64)
def _reach_in_plane(flange: tuple[float, float, float], yaw: float, roll: float) -> Array | None:
    """The solution for a flange that points down. From a seed in its plane, it stays in that."""
    model, azimuth = flange_model(), math.atan2(flange[1], flange[0])
    seed = np.array([azimuth, SHOULDER, 0, ELBOW, 0, SHOULDER - ELBOW, roll])
    angles, error = model.chain.solve(tool_down(flange, yaw), seed, 40)
    return angles if model.joint_range.contains(seed) and model.is_reached(error) else None
