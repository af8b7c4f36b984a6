"""A flat, quick drawing of the throwing rig."""

from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.images import SUBPIXEL_BITS, fixed_point
from trialtree.core.spaces import Array
from trialtree.sims.throwing.camera import SideCamera
from trialtree.sims.throwing.world import ThrowingWorld

BGR = tuple[int, int, int]
WALL_TOP: BGR = (214, 212, 208)
WALL_BOTTOM: BGR = (188, 188, 186)
TABLE: BGR = (112, 140, 160)
STAND: BGR = (150, 148, 146)
LINK: BGR = (84, 80, 78)
HUB: BGR = (30, 160, 225)
LINK_WIDTHS = (0.05, 0.04, 0.025)
"""Metres, from the shoulder outwards."""


class DrawingCamera(SideCamera):
    """Draws the wall, the table and the arm. A subclass adds what is thrown."""

    world_type: ClassVar[type] = ThrowingWorld
    world: ThrowingWorld

    _backdrop: tuple[bytes, Image] | None = None
    """The arm's last angles and its picture. It is still for most of a flight."""

    def _draw(self, time: float) -> Image:
        angles, _ = self.world.arm_state(time)
        if self._backdrop is None or self._backdrop[0] != angles.tobytes():
            self._backdrop = angles.tobytes(), self._draw_arm(self.world.arm.to_plane(angles))
        return self._backdrop[1].copy()

    def _draw_arm(self, angles: Array) -> Image:
        image = self._scenery.copy()
        points = self.world.arm.joint_positions(angles)
        joints = self._project(points).tolist()
        for start, end, width in zip(joints, joints[1:], LINK_WIDTHS, strict=False):
            cv2.line(image, start, end, LINK, self._pixels(width), cv2.LINE_AA, SUBPIXEL_BITS)
        for hub, width in zip(points, LINK_WIDTHS, strict=False):
            self._disc(image, hub, 0.3 * width, HUB)
        return image

    def _disc(self, image: Image, centre: Array, radius: float, colour: BGR) -> None:
        middle = self._project(centre).tolist()
        size = self._pixels(radius * 2**SUBPIXEL_BITS)
        cv2.circle(image, middle, size, colour, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)

    def _bar(
        self, image: Image, left: float, right: float, low: float, high: float, colour: BGR
    ) -> None:
        corners = [[left, low], [right, low], [right, high], [left, high]]
        self._fill(image, np.array(corners), colour)

    def _fill(self, image: Image, corners: Array, colour: BGR) -> None:
        cv2.fillConvexPoly(image, self._project(corners), colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def _project(self, points: Array) -> np.typing.NDArray[np.int32]:
        """Project points (x, z) to OpenCV's fixed-point pixels."""
        origin, scales = self._projection
        return fixed_point(origin + scales * points)

    def _pixels(self, metres: float) -> int:
        return max(round(metres * self.settings.focal_px / self.settings.distance), 1)

    @cached_property
    def _projection(self) -> tuple[Array, Array]:
        """The origin's pixel, and the scales of x and z. The view is square on."""
        origin, other = self.settings.pinhole().project(np.array([[0.0, 0, 0], [1, 0, 1]]))
        return origin, other - origin

    @cached_property
    def _scenery(self) -> Image:
        wall = np.linspace(WALL_TOP, WALL_BOTTOM, self.settings.height).astype(np.uint8)
        image = np.repeat(wall[:, None], self.settings.width, axis=1)
        self._bar(image, -0.02, 0.02, 0, self.world.arm.shoulder_height, STAND)
        self._bar(image, -9, 9, -9, 0, TABLE)
        return image
