"""A gripper on the Panda's flange, and the joint angles that point it straight down."""

import math

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose, line_angle
from trialtree.core.spaces import Array
from trialtree.drivers.robots.panda import JOINT_RANGE, LINKS, flange_pose

SHOULDER_HEIGHT = LINKS[0][2]
UPPER_ARM = complex(LINKS[2][2], LINKS[3][1])
FOREARM = complex(LINKS[4][2], LINKS[4][1])
WRIST = complex(-LINKS[6][2], LINKS[6][1])
"""In the arm's upright plane, as up + i·forward, so that a joint's turn is a product."""
LINE_STEP = 0.05
"""Joint moves this short stay within about 1 mm of a straight line."""


class Tool(Config):
    """The defaults are a Robotiq 2F-85's. Its fingers close across its forward direction."""

    length: PositiveFloat = 0.16
    """From the flange to the fingertips."""
    turn_deg: float = 45.0
    """Joint 7's angle when joint 1 is at zero and the fingers close along y."""
    stroke: PositiveFloat = 0.085
    finger_width: PositiveFloat = 0.022
    finger_thickness: PositiveFloat = 0.012
    finger_length: PositiveFloat = 0.06

    def pose(self, angles: Array) -> Array:
        """Of the point between the fingertips, with z pointing back up the tool."""
        tips = Pose(0, 0, self.length, -math.radians(self.turn_deg)).matrix
        return flange_pose(angles) @ tips @ np.diag([1.0, -1, -1, 1])

    def spot(self, angles: Array) -> Pose:
        pose = self.pose(angles)
        x, y, z = pose[:3, 3].tolist()
        return Pose(x, y, z, math.atan2(pose[1, 0], pose[0, 0]))

    def angles(self, spot: Pose, near_yaw: float | None = None) -> Array:
        """With the elbow up and the arm in one plane. LimitError if it cannot get there.

        The fingers may be either way round: the way nearest `near_yaw`, or else facing outward.
        """
        bearing = math.atan2(spot.y, spot.x)
        near = 0.0 if near_yaw is None else math.remainder(near_yaw - bearing, math.tau)
        facing = near + line_angle(spot.yaw - bearing - near)
        wrist = complex(spot.z + self.length - SHOULDER_HEIGHT, math.hypot(spot.x, spot.y)) - WRIST
        upper, fore = abs(UPPER_ARM), abs(FOREARM)
        cosine = (abs(wrist) ** 2 - upper**2 - fore**2) / (2 * upper * fore)
        bend = math.acos(min(max(cosine, -1), 1)) + np.angle(UPPER_ARM / FOREARM)
        lean = np.angle(wrist / (UPPER_ARM + FOREARM * np.exp(1j * bend)))
        turn = math.radians(self.turn_deg) - facing
        angles = np.array([bearing, lean, 0, -bend, 0, lean + bend, turn])
        if abs(cosine) > 1 or not JOINT_RANGE.contains(angles):
            raise LimitError(f"the arm cannot reach ({spot.x:.2f}, {spot.y:.2f}, {spot.z:.2f})")
        return angles

    def line(self, start: Pose, end: Pose) -> list[Array]:
        """Poses that take the fingertips straight from one spot to the other."""
        steps = max(math.ceil(np.linalg.norm(end.point - start.point) / LINE_STEP), 1)
        last = [*end.point, start.yaw + line_angle(end.yaw - start.yaw)]
        rows = np.linspace([*start.point, start.yaw], last, steps + 1)[1:].tolist()
        return [self.angles(Pose(*row), near_yaw=row[3]) for row in rows]
