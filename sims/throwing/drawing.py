"""A flat, quick drawing of the throwing rig."""

from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.sims.throwing.camera import SideCamera
from trialtree.sims.throwing.world import ThrowingWorld

BGR = tuple[int, int, int]
WALL_TOP, WALL_BOTTOM = (214, 212, 208), (188, 188, 186)
TABLE: BGR = (112, 140, 160)
STAND: BGR = (150, 148, 146)
LINK: BGR = (84, 80, 78)
HUB: BGR = (30, 160, 225)
LINK_WIDTHS = (0.05, 0.04, 0.025)
FRACTION_BITS = 4


class DrawingCamera(SideCamera):
    """Draws the wall, the table and the arm. A subclass adds what is thrown."""

    world_type: ClassVar[type] = ThrowingWorld
    world: ThrowingWorld

    def _draw(self, time: float) -> Image:
        image = self._scenery.copy()
        joints = self._fixed_point(self.world.arm.points(self.world.joints(time)[0])).tolist()
        for start, end, width in zip(joints, joints[1:], LINK_WIDTHS, strict=False):
            cv2.line(image, start, end, LINK, self._pixels(width), cv2.LINE_AA, FRACTION_BITS)
        for hub, width in zip(joints, LINK_WIDTHS, strict=False):
            radius = self._pixels(0.3 * width * 2**FRACTION_BITS)
            cv2.circle(image, hub, radius, HUB, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)
        return image

    def _fill(self, image: Image, corners: Array, colour: BGR) -> None:
        cv2.fillConvexPoly(image, self._fixed_point(corners), colour, cv2.LINE_AA, FRACTION_BITS)

    def _fixed_point(self, points: Array) -> np.typing.NDArray[np.int32]:
        return np.asarray(np.rint(self.settings.project(points) * 2**FRACTION_BITS), np.int32)

    def _pixels(self, metres: float) -> int:
        return max(round(metres * self.settings.focal_px / self.settings.distance), 1)

    @cached_property
    def _scenery(self) -> Image:
        wall = np.linspace(WALL_TOP, WALL_BOTTOM, self.settings.height).astype(np.uint8)
        image = np.repeat(wall[:, None], self.settings.width, axis=1)
        top = self.world.arm.shoulder_height
        self._fill(image, np.array([[-0.02, 0], [0.02, 0], [0.02, top], [-0.02, top]]), STAND)
        self._fill(image, np.array([[-9.0, 0], [9, 0], [9, -9], [-9, -9]]), TABLE)
        return image
