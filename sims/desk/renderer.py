"""Rendering a desk with PyBullet."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import Part, shapes
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.desk.bodies import Bodies, add_body, place
from trialtree.sims.desk.layout import Layout

NEAR, FAR = 0.05, 3.0
TOP = Part(np.array([0.45, 0, -0.01]), np.array([1.3, 1.3, 0.01]))


@dataclass(frozen=True, eq=False)
class Eye:
    pose: Array
    """OpenCV's camera frame, in the robot's base frame."""
    matrix: Array
    size: tuple[int, int]


@dataclass(frozen=True)
class Light:
    direction: tuple[float, float, float]
    ambient: float


@dataclass(frozen=True, eq=False)
class Render:
    """A desk on which everything is white. It can be painted in any colours."""

    mask: Image
    shading: Image
    dark: NDArray[np.bool_]


class DeskRenderer:
    def __init__(self, desk: Desk) -> None:
        self._bullet = Bullet()
        self._bodies = Bodies(self._bullet, shapes(desk), solid=False)
        self._top = [(add_body(self._bullet, TOP, solid=False), TOP)]
        self._surface = desk.surface
        # With two more entries: the desk's top, and the −1 of a pixel that shows nothing.
        self._labels = np.array([*(label for label, _, _ in self._bodies), 0, 0], np.uint8)
        self._dark = np.array([*(part.dark for _, _, part in self._bodies), False, False])

    def close(self) -> None:
        self._bullet.disconnect()

    def mask(self, layout: Layout, eye: Eye) -> Image:
        """Drawn without the desk's top, since the time goes by the pixels that are covered."""
        place(self._bullet, self._top, Pose(0, 0, -100).matrix)
        return np.asarray(self._labels[self._shoot(layout, eye)[1]])

    def render(self, layout: Layout, eye: Eye, light: Light) -> Render:
        place(self._bullet, self._top, Pose(0, 0, self._surface).matrix)
        colours, bodies = self._shoot(
            layout,
            eye,
            shadow=1,
            lightDirection=light.direction,
            lightAmbientCoeff=light.ambient,
            lightDiffuseCoeff=1 - light.ambient,
            lightSpecularCoeff=0,
        )
        return Render(self._labels[bodies], colours[..., 0].copy(), self._dark[bodies])

    def _shoot(self, layout: Layout, eye: Eye, **lighting: Any) -> tuple[Image, NDArray[np.int32]]:
        self._bodies.arrange(layout.transforms())
        (width, height), ((focal, _, u), (_, _, v), _) = eye.size, eye.matrix
        view = np.diag([1, -1, -1, 1]) @ np.linalg.inv(eye.pose)
        # TinyRenderer samples a pixel at its lower left corner, where OpenCV takes its middle.
        projection = [
            [2 * focal / width, 0, 1 - 2 * u / width, 0],
            [0, 2 * focal / height, 2 * (v + 1) / height - 1, 0],
            [0, 0, (NEAR + FAR) / (NEAR - FAR), 2 * NEAR * FAR / (NEAR - FAR)],
            [0, 0, -1, 0],
        ]
        _, _, colours, _, bodies = self._bullet.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            np.array(projection).T.ravel().tolist(),
            renderer=pybullet.ER_TINY_RENDERER,
            **lighting,
        )
        shape = height, width
        return np.reshape(colours, (*shape, 4)).astype(np.uint8), np.reshape(bodies, shape)
