"""A gripper on the Panda's flange, and the kinematics of pointing it straight down."""

import math

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose, line_angle
from trialtree.core.spaces import Array
from trialtree.drivers.robots.panda import JOINT_RANGE, LINKS, flange_pose

SHOULDER_HEIGHT = LINKS[0].offset
# Vectors in the arm's vertical plane, in metres, as up + i·forward: a rotation is then a product.
UPPER_ARM = complex(LINKS[2].offset, LINKS[3].length)
FOREARM = complex(LINKS[4].offset, LINKS[4].length)
WRIST = complex(-LINKS[6].offset, LINKS[6].length)
WAYPOINT_SPACING = 0.05
"""In metres. Joint-space moves this short stay within about 1 mm of a straight line."""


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
            angles: The joint angles in radians, shape (7,).
        """
        tcp_on_flange = Pose(0, 0, self.length, -math.radians(self.turn_deg)).matrix
        return flange_pose(angles) @ tcp_on_flange @ np.diag([1.0, -1, -1, 1])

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

        flange = complex(pose.z + self.length - SHOULDER_HEIGHT, math.hypot(pose.x, pose.y))
        wrist = flange - WRIST
        upper, fore = abs(UPPER_ARM), abs(FOREARM)
        cosine = (abs(wrist) ** 2 - upper**2 - fore**2) / (2 * upper * fore)
        elbow = math.acos(min(max(cosine, -1), 1)) + np.angle(UPPER_ARM / FOREARM)
        shoulder = np.angle(wrist / (UPPER_ARM + FOREARM * np.exp(1j * elbow)))
        roll = math.radians(self.turn_deg) - relative_yaw

        angles = np.array([azimuth, shoulder, 0, -elbow, 0, shoulder + elbow, roll])
        if abs(cosine) > 1 or not JOINT_RANGE.contains(angles):
            raise LimitError(f"the arm cannot reach ({pose.x:.2f}, {pose.y:.2f}, {pose.z:.2f})")
        return angles

    def straight_line(self, start: Pose, end: Pose) -> list[Array]:
        """Joint-space waypoints that take the TCP in a straight line, without the start itself.

        Raises:
            LimitError: If any of them is out of reach.
        """
        steps = max(math.ceil(np.linalg.norm(end.point - start.point) / WAYPOINT_SPACING), 1)
        end_yaw = start.yaw + line_angle(end.yaw - start.yaw)
        rows = np.linspace([*start.point, start.yaw], [*end.point, end_yaw], steps + 1)
        poses = [Pose(*row) for row in rows[1:].tolist()]
        return [self.inverse_kinematics(pose, near_yaw=pose.yaw) for pose in poses]
