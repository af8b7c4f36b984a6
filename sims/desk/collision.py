"""What the Panda, its gripper and whatever it holds run into."""

from collections.abc import Collection, Mapping

import numpy as np
import pybullet_data

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.robots.tool import Tool
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, Part, shapes
from trialtree.sims.bullet import Bullet
from trialtree.sims.desk.bodies import Bodies, add_body, place

PALM = (0.075, 0.125)
ARM_LINKS = range(1, 7)
"""Those of PyBullet's Panda that move, without its own hand."""


class CollisionChecker:
    def __init__(self, desk: Desk, tool: Tool) -> None:
        self._bullet = bullet = Bullet()
        self._surface, self._tool = desk.surface, tool
        self._things = Bodies(bullet, shapes(desk), solid=True)
        self._panda = bullet.loadURDF(f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf")
        long, high = tool.finger_length, tool.length - tool.finger_length
        finger = np.array([tool.finger_width, tool.finger_thickness, long]) / 2
        parts = [Part(np.array([0, 0, long / 2]), finger)] * 2
        parts.append(Part(np.array([0, 0, long + high / 2]), np.array([*PALM, high]) / 2))
        self._hand = [(add_body(bullet, part, solid=True), part) for part in parts]

    def close(self) -> None:
        self._bullet.disconnect()

    def pose_robot(self, angles: Array, gap: float) -> None:
        for joint, angle in enumerate(angles.tolist()):
            self._bullet.resetJointState(self._panda, joint, angle)
        pose, aside = self._tool.transform(angles), (gap + self._tool.finger_thickness) / 2
        for part, left in zip(self._hand, (aside, -aside, 0), strict=True):
            place(self._bullet, [part], pose @ Pose(0, left).matrix)

    def depths(
        self, poses: Mapping[DeskClass, Array], held: Collection[DeskClass]
    ) -> dict[DeskClass, float]:
        """How deep the robot, with what it holds, is in each thing. BACKGROUND is the desk."""
        bullet = self._bullet
        self._things.arrange(poses)
        movers = [(body, -1) for body, _ in self._hand] + [(self._panda, n) for n in ARM_LINKS]
        still = []
        for label, body, _ in self._things:
            if label in held and label is not DeskClass.DRAWER:
                movers.append((body, -1))
            elif label in poses and label not in held:
                still.append((label, body))
        ours = np.array([bullet.getAABB(*mover) for mover in movers])
        theirs = np.array([bullet.getAABB(body) for _, body in still]).reshape(-1, 2, 3)
        depths = {DeskClass.BACKGROUND: float(self._surface - ours[:, 0, 2].min())}
        near = (ours[:, None, 0] < theirs[:, 1]) & (theirs[:, 0] < ours[:, None, 1])
        for mover, thing in np.argwhere(near.all(axis=-1)).tolist():
            (body, link), (label, other) = movers[mover], still[thing]
            for point in bullet.getClosestPoints(body, other, 0, link):
                depths[label] = max(depths.get(label, 0), -point[8])
        return depths
