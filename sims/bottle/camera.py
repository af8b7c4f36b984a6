"""The bottle flip's default camera."""

import math

import numpy as np

from trialtree.core.frame import Image
from trialtree.sims.bottle.world import BottleWorld
from trialtree.sims.throwing.drawing import BGR, DrawingCamera

BODY: BGR = (215, 115, 25)
CAP: BGR = (30, 30, 215)


class SimBottleCamera(DrawingCamera):
    """Noisy colour frames of the arm and the bottle, drawn flat with OpenCV."""

    world_type = BottleWorld
    world: BottleWorld

    def _draw(self, time: float) -> Image:
        image = super()._draw(time)
        pose = self.world.bottle_pose(time)
        if pose is None:
            return image
        bottle = self.world.settings.bottle
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        rotation = np.array([[cos, sin], [-sin, cos]])
        half = bottle.body_length / 2
        for radius, low, high, colour in (
            (bottle.cap_radius, half, half + bottle.cap_length, CAP),
            (bottle.radius, -half, half, BODY),
        ):
            corners = np.array([[-radius, low], [radius, low], [radius, high], [-radius, high]])
            self._fill(image, corners @ rotation + pose[:2], colour)
        return image
