"""Rendering a desk: shaded pictures with PyBullet, and masks by ray casting."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.primitives import Primitive
from trialtree.sims.bullet import OPENCV_TO_OPENGL, Bullet, pybullet
from trialtree.sims.desk.bodies import Body, DeskBodies, place
from trialtree.sims.desk.ray_casting import NEAR, RayCaster

FAR = 3.0
"""The far clipping plane, in metres."""
DESKTOP = Primitive("desktop", np.array([0.45, 0, -0.01]), np.array([1.3, 1.3, 0.01]))


@dataclass(frozen=True)
class Light:
    """A distant light."""

    direction: tuple[float, float, float]
    """Toward the light, in the robot's base frame."""
    ambient: float
    """The share of the lighting that has no direction."""


@dataclass(frozen=True, eq=False)
class Render:
    """A picture of an all-white desk, to be painted. Each array has the shape (rows, columns)."""

    mask: Image
    """Each pixel's index in `Desk.classes`."""
    shading: Image
    """Each pixel's brightness, from 0 to 255."""
    dark: NDArray[np.bool_]
    """Whether it shows a dark part of its object, such as a knob."""


class DeskRenderer:
    """Draws any layout of one desk file, through a camera without distortion."""

    def __init__(self, desk: Desk) -> None:
        self._bullet = Bullet()
        self._objects = DeskBodies(self._bullet, desk)
        place([Body(self._bullet, DESKTOP)], Pose(0, 0, desk.surface).matrix)
        self._ray_caster = RayCaster(desk)
        # By body id, with two more entries: the desktop, and the −1 of a pixel that shows nothing.
        labels = [desk.labels[part] for part, _ in self._objects] + [0, 0]
        self._labels = np.array(labels, np.uint8)
        self._dark = np.array([body.primitive.dark for _, body in self._objects] + [False] * 2)

    def close(self) -> None:
        """Free the PyBullet client."""
        self._bullet.disconnect()

    def mask(self, transforms: Mapping[str, Array], camera: PinholeCamera) -> Image:
        """Each pixel's class, shape (rows, columns), with these parts at these 4×4 poses."""
        return self._ray_caster.mask(transforms, camera)

    def render(
        self, transforms: Mapping[str, Array], camera: PinholeCamera, light: Light
    ) -> Render:
        """The mask, with shading and shadows."""
        self._objects.arrange(transforms)
        width, height = map(round, camera.intrinsics.image_size)
        focal = camera.intrinsics.focal_px
        u, v = camera.intrinsics.centre_px
        view = OPENCV_TO_OPENGL @ camera.extrinsics
        # TinyRenderer samples a pixel at its lower left corner, where OpenCV takes its middle.
        projection = [
            [2 * focal / width, 0, 1 - 2 * u / width, 0],
            [0, 2 * focal / height, 2 * (v + 1) / height - 1, 0],
            [0, 0, (NEAR + FAR) / (NEAR - FAR), 2 * NEAR * FAR / (NEAR - FAR)],
            [0, 0, -1, 0],
        ]
        _, _, rgba, _, body_ids = self._bullet.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            np.array(projection).T.ravel().tolist(),
            renderer=pybullet.ER_TINY_RENDERER,
            shadow=1,
            lightDirection=light.direction,
            lightAmbientCoeff=light.ambient,
            lightDiffuseCoeff=1 - light.ambient,
            lightSpecularCoeff=0,
        )
        body_ids = np.reshape(body_ids, (height, width))
        shading = np.reshape(rgba, (height, width, 4))[..., 0].astype(np.uint8)
        return Render(self._labels[body_ids], shading, self._dark[body_ids])
