"""A desk's parts as PyBullet bodies, each by itself, since it is we who move them."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from trialtree.core.spaces import Array
from trialtree.perception.desk.shapes import DeskClass, Part
from trialtree.sims.bullet import Bullet, pybullet

AWAY = (0, 0, -50)
UPRIGHT = (0, 0, 0, 1)


class Bodies:
    def __init__(self, bullet: Bullet, shapes: Mapping[DeskClass, list[Part]], solid: bool) -> None:
        """They are either `solid` or visible: PyBullet would draw a collision shape too."""
        self._bullet = bullet
        self.parts = {
            label: [(add_body(bullet, part, solid), part) for part in parts]
            for label, parts in shapes.items()
        }
        self.poses: dict[DeskClass, Array] = {}

    def __iter__(self) -> Iterator[tuple[DeskClass, int, Part]]:
        return ((label, *pair) for label, pairs in self.parts.items() for pair in pairs)

    def arrange(self, poses: Mapping[DeskClass, Array]) -> None:
        for label, parts in self.parts.items():
            before, pose = self.poses.pop(label, None), poses.get(label)
            if pose is not None:
                self.poses[label] = pose
                if before is None or not np.array_equal(before, pose):
                    place(self._bullet, parts, pose)
            elif before is not None:
                for body, _ in parts:
                    self._bullet.resetBasePositionAndOrientation(body, AWAY, UPRIGHT)


def add_body(bullet: Bullet, part: Part, solid: bool) -> int:
    half = part.half.tolist()
    if part.round:
        kind, size = pybullet.GEOM_CYLINDER, {"radius": half[0]}
        size["height" if solid else "length"] = 2 * half[2]
    else:
        kind, size = pybullet.GEOM_BOX, {"halfExtents": half}
    if solid:
        return int(bullet.createMultiBody(0, bullet.createCollisionShape(kind, **size), -1, AWAY))
    shape = bullet.createVisualShape(kind, rgbaColor=(1, 1, 1, 1), specularColor=(0, 0, 0), **size)
    return int(bullet.createMultiBody(0, -1, shape, AWAY))


def place(bullet: Bullet, parts: list[tuple[int, Part]], pose: Array) -> None:
    turn = pose[:3, :3]
    axis = cv2.Rodrigues(turn)[0].ravel()
    angle = float(np.linalg.norm(axis))
    quaternion = [*(axis * 0.5 * np.sinc(angle / 2 / np.pi)).tolist(), np.cos(angle / 2)]
    for body, part in parts:
        middle = (turn @ part.middle + pose[:3, 3]).tolist()
        bullet.resetBasePositionAndOrientation(body, middle, quaternion)
