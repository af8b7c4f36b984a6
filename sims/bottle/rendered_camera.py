"""A slow, realistic camera from PyBullet's own renderer, to check perception against."""

import colorsys
import math
from collections.abc import Sequence
from typing import Annotated, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.camera import Distortion
from trialtree.sims.bottle.camera import BODY, CAP
from trialtree.sims.bottle.world import BottleWorld
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.throwing.camera import SideCamera, SideCameraSettings
from trialtree.sims.throwing.drawing import LINK, LINK_WIDTHS, STAND, TABLE, WALL_TOP

ARM_DEPTH = 0.07
"""Metres behind the bottle's plane at which the links run."""
OUT_OF_SIGHT = (0.0, -100.0, 0.0)
"""The bottle's pose while the operator has it."""
BLUR_SAMPLES = 3
"""The renders that are averaged over one exposure, for motion blur."""
OVERSCAN = 1.35
"""Barrel distortion widens the view, so the render is this many times the frame's size."""


class RenderedCameraSettings(SideCameraSettings):
    """A side camera, with the faults of a real one."""

    drop_rate: Annotated[float, Field(ge=0, le=1)] = 0.1
    exposure: Annotated[float, Field(ge=0, le=0.05)] = 0.004
    """How long the shutter is open, in seconds."""
    distortion: Distortion = (-0.17, 0.026, 0, 0, 0)
    """k1, k2, p1, p2, k3."""
    clutter: Annotated[int, Field(ge=0, le=1000)] = 60
    """The number of boxes, of every hue, behind the arm."""
    clutter_seed: Annotated[int, Field(ge=0)] = 0


class RenderedBottleCamera(SideCamera):
    """Shaded 3D frames with clutter, motion blur, lens distortion and dropped frames."""

    Settings = RenderedCameraSettings
    settings: RenderedCameraSettings
    world_type = BottleWorld
    world: BottleWorld
    _bullet: Bullet | None = None

    def connect(self) -> None:
        settings, bottle = self.settings, self.world.settings.bottle
        self._size = round(settings.width * OVERSCAN), round(settings.height * OVERSCAN)
        self._distortion_map = self._make_distortion_map()
        # The renderer's cost follows the pixels covered, so the still scenery is rendered once.
        self._bullet = Bullet()
        self._build_scenery()
        self._scenery = self._render()[0]
        self._bullet.resetSimulation()
        self._links = [
            self._cylinder(width / 2, length, LINK)
            for width, length in zip(LINK_WIDTHS, self.world.arm.lengths, strict=True)
        ]
        self._body = self._cylinder(bottle.radius, bottle.body_length, BODY)
        self._cap = self._cylinder(bottle.cap_radius, bottle.cap_length, CAP)

    def disconnect(self) -> None:
        if self._bullet:
            self._bullet.disconnect()
            self._bullet = None

    def _draw(self, time: float) -> Image:
        light = np.zeros(self._scenery.shape, np.float32)
        for fraction in (np.arange(BLUR_SAMPLES) + 0.5) / BLUR_SAMPLES - 0.5:
            self._pose_bodies(time + fraction * self.settings.exposure)
            image, covered = self._render()
            cv2.accumulate(cv2.copyTo(image, covered, self._scenery.copy()), light)
        blurred = cv2.convertScaleAbs(light, alpha=1 / BLUR_SAMPLES)
        return cast(Image, cv2.remap(blurred, *self._distortion_map, cv2.INTER_LINEAR))

    def _pose_bodies(self, time: float) -> None:
        angles, _ = self.world.joints(time)
        points = self.world.arm.joint_positions(angles)
        middles = (points[:-1] + points[1:]) / 2
        for link, (x, z), tilt in zip(self._links, middles, np.cumsum(angles), strict=True):
            self._place(link, (x, ARM_DEPTH, z), tilt)
        pose = self.world.bottle_pose(time)
        x, z, tilt = OUT_OF_SIGHT if pose is None else pose
        offset = self.world.settings.bottle.grip_offset
        self._place(self._body, (x, 0, z), tilt)
        self._place(self._cap, (x - offset * math.sin(tilt), 0, z + offset * math.cos(tilt)), tilt)

    def _build_scenery(self) -> None:
        height = self.world.arm.shoulder_height
        self._place(self._box((5, 0.7, 0.01), TABLE), (0, 0.1, -0.01), 0)
        self._place(self._box((5, 0.01, 3), WALL_TOP), (0, 0.8, 1), 0)
        self._place(self._box((0.02, 0.02, height / 2), STAND), (0, 2 * ARM_DEPTH, height / 2), 0)
        rng = np.random.default_rng(self.settings.clutter_seed)
        for _ in range(self.settings.clutter):
            colour = 255 * np.array(colorsys.hsv_to_rgb(*rng.uniform((0, 0.1, 0.3), 1)))
            box = self._box(rng.uniform(0.02, 0.14, 3).tolist(), colour.tolist())
            position = rng.uniform((-1.6, 0.35, 0), (2.3, 0.65, 1.5))
            self._place(box, position.tolist(), rng.uniform(0, math.tau))

    def _box(self, half_sizes: Sequence[float], bgr: Sequence[float]) -> int:
        return self._shape(pybullet.GEOM_BOX, bgr, halfExtents=half_sizes)

    def _cylinder(self, radius: float, length: float, bgr: Sequence[float]) -> int:
        return self._shape(pybullet.GEOM_CYLINDER, bgr, radius=radius, length=length)

    def _shape(self, kind: int, bgr: Sequence[float], **sizes: object) -> int:
        assert self._bullet
        rgba = [*(channel / 255 for channel in reversed(bgr)), 1]
        shape = self._bullet.createVisualShape(kind, rgbaColor=rgba, **sizes)
        return int(self._bullet.createMultiBody(baseVisualShapeIndex=shape))

    def _place(self, body: int, position: Sequence[float], tilt: float) -> None:
        assert self._bullet
        orientation = pybullet.getQuaternionFromAxisAngle([0, -1, 0], tilt)
        self._bullet.resetBasePositionAndOrientation(body, position, orientation)

    def _render(self) -> tuple[Image, Image]:
        """The picture, and a mask of the pixels that any body covers."""
        assert self._bullet
        settings = self.settings
        width, height = self._size
        eye = (settings.x, -settings.distance, settings.z)
        target = (settings.x, 0, settings.z)
        field_of_view = math.degrees(2 * math.atan(height / 2 / settings.focal_px))
        _, _, rgba, _, bodies = self._bullet.getCameraImage(
            width,
            height,
            pybullet.computeViewMatrix(eye, target, (0, 0, 1)),
            pybullet.computeProjectionMatrixFOV(field_of_view, width / height, 0.1, 10),
            lightDirection=(0.4, -1, 0.8),
            shadow=0,
            renderer=pybullet.ER_TINY_RENDERER,
        )
        image = cv2.cvtColor(
            np.asarray(rgba, np.uint8).reshape(height, width, 4), cv2.COLOR_RGBA2BGR
        )
        return cast(Image, image), (np.reshape(bodies, (height, width)) >= 0).astype(np.uint8)

    def _make_distortion_map(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return, for each pixel of the frame, the u and v at which its ray meets the render."""
        settings = self.settings
        grid: Array = np.dstack(np.meshgrid(range(settings.width), range(settings.height))).astype(
            float
        )
        rays = settings.pinhole(settings.distortion).intrinsics.back_project(grid)
        # The renderer samples a pixel at its lower left corner, not in its middle.
        source = rays * settings.focal_px + np.divide(self._size, 2) - (0, 1)
        return source[..., 0].astype(np.float32), source[..., 1].astype(np.float32)
