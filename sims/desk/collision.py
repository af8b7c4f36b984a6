"""Collision checks between a desk and the Panda, its gripper and whatever that holds."""

from collections.abc import Collection, Mapping

import numpy as np
import pybullet_data

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.desk_tool import Tool
from trialtree.perception.desk.desk_file import BACKGROUND, Desk
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.things import Drawer
from trialtree.sims.bullet import Bullet
from trialtree.sims.desk.bodies import Body, DeskBodies, place

PALM = (0.075, 0.125)
"""The gripper's body along the tool's x and y, in metres."""
ARM_LINKS = range(1, 7)
"""The links of PyBullet's Panda that move, without its own hand."""
BASE_LINK = -1
CONTACT_DISTANCE = 8
"""The index of the distance in a result of `getClosestPoints`. Negative is penetration."""


class CollisionChecker:
    """Measures how far the robot penetrates a desk's objects. It simulates no dynamics."""

    def __init__(self, desk: Desk, tool: Tool) -> None:
        self._bullet = bullet = Bullet()
        self._surface = desk.surface
        self._tool = tool
        self._drawers = {drawer.moving_part for drawer in desk.of_kind(Drawer)}
        self._objects = DeskBodies(bullet, desk, collides=True)
        self._panda = bullet.loadURDF(f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf")
        length = tool.finger_length
        finger = Primitive.standing("finger", (tool.finger_width, tool.finger_thickness, length))
        palm = Primitive.standing("palm", (*PALM, tool.length - length), bottom=length)
        self._hand = [Body(bullet, part, collides=True) for part in (finger, finger, palm)]

    def close(self) -> None:
        """Free the PyBullet client."""
        self._bullet.disconnect()

    def set_robot(self, angles: Array, gap: float) -> None:
        """Pose the robot at these joint angles, with `gap` metres between its fingers."""
        for joint, angle in enumerate(angles.tolist()):
            self._bullet.resetJointState(self._panda, joint, angle)
        tcp = self._tool.transform(angles)
        finger_y = (gap + self._tool.finger_thickness) / 2
        for body, y in zip(self._hand, (finger_y, -finger_y, 0), strict=True):
            place([body], tcp @ Pose(0, y).matrix)

    def penetrations(
        self, transforms: Mapping[str, Array], held: Collection[str]
    ) -> dict[str, float]:
        """How many metres deep the robot, with what it holds, is in each object that it touches.

        Args:
            transforms: The 4×4 pose of each object that is on the desk.
            held: The objects that move with the robot. A held drawer is left out altogether.

        Returns:
            The depths. BACKGROUND stands for the desk's top: it is always there, and is negative
            when the robot is clear of it.
        """
        bullet = self._bullet
        self._objects.arrange(transforms)
        moving = [(body.id, BASE_LINK) for body in self._hand]
        moving += [(self._panda, link) for link in ARM_LINKS]
        obstacles = []
        for label, body in self._objects:
            if label in held and label not in self._drawers:
                moving.append((body.id, BASE_LINK))
            elif label in transforms and label not in held:
                obstacles.append((label, body.id))

        # The broad phase compares bounding boxes, each a lower corner and an upper one.
        ours = np.array([bullet.getAABB(body_id, link) for body_id, link in moving])
        theirs = np.array([bullet.getAABB(body_id) for _, body_id in obstacles]).reshape(-1, 2, 3)
        overlapping = (ours[:, None, 0] < theirs[:, 1]) & (theirs[:, 0] < ours[:, None, 1])

        depths = {BACKGROUND: float(self._surface - ours[:, 0, 2].min())}
        for i, j in np.argwhere(overlapping.all(axis=-1)).tolist():
            body_id, link = moving[i]
            label, obstacle_id = obstacles[j]
            for point in bullet.getClosestPoints(body_id, obstacle_id, 0, link):
                depths[label] = max(depths.get(label, 0), -point[CONTACT_DISTANCE])
        return depths
