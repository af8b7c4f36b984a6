"""A desk's things as PyBullet draws them. Each primitive is a body that nothing touches."""

from collections.abc import Iterable, Iterator, Mapping

import cv2
import numpy as np

from trialtree.core.spaces import Array
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.primitives import Primitive
from trialtree.sims.bullet import Bullet, pybullet

HIDDEN_POSITION = (0, 0, -50)
"""Where a body waits while its object is not on the desk."""
IDENTITY_QUATERNION = (0, 0, 0, 1)
NO_SHAPE = -1


class Body:
    """One primitive, drawn in white in a PyBullet client. It starts hidden.

    Args:
        bullet: The client.
        primitive: Its shape, and its place within its object.
    """

    def __init__(self, bullet: Bullet, primitive: Primitive) -> None:
        self.bullet = bullet
        self.primitive = primitive
        half = primitive.half_extents.tolist()
        geometry, size = pybullet.GEOM_BOX, {"halfExtents": half}
        if primitive.cylinder:
            geometry, size = pybullet.GEOM_CYLINDER, {"radius": half[0], "length": 2 * half[2]}
        visual = bullet.createVisualShape(
            geometry, rgbaColor=(1, 1, 1, 1), specularColor=(0, 0, 0), **size
        )
        self.id = int(bullet.createMultiBody(0, NO_SHAPE, visual, HIDDEN_POSITION))

    def hide(self) -> None:
        """Move it out of sight."""
        self.bullet.resetBasePositionAndOrientation(self.id, HIDDEN_POSITION, IDENTITY_QUATERNION)


class DeskBodies:
    """The bodies of all of a desk's parts. Iterating gives (part's name, body), in order of id."""

    def __init__(self, bullet: Bullet, desk: Desk) -> None:
        self._bodies = {
            name: [Body(bullet, primitive) for primitive in part.primitives]
            for name, part in desk.parts.items()
        }
        self._placed: dict[str, Array] = {}

    def __iter__(self) -> Iterator[tuple[str, Body]]:
        return ((name, body) for name, bodies in self._bodies.items() for body in bodies)

    def arrange(self, transforms: Mapping[str, Array]) -> None:
        """Give these objects these 4×4 poses, and hide the others. Only what changed is moved."""
        for name, bodies in self._bodies.items():
            before, now = self._placed.get(name), transforms.get(name)
            if now is None and before is not None:
                for body in bodies:
                    body.hide()
            elif now is not None and (before is None or not np.array_equal(before, now)):
                place(bodies, now)
        self._placed = dict(transforms)


def place(bodies: Iterable[Body], transform: Array) -> None:
    """Move one object's bodies to where they are when it has this 4×4 pose."""
    rotation = transform[:3, :3]
    rotation_vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = float(np.linalg.norm(rotation_vector))
    vector_part = rotation_vector * 0.5 * np.sinc(angle / 2 / np.pi)  # axis · sin(angle / 2)
    quaternion = [*vector_part.tolist(), np.cos(angle / 2)]
    for body in bodies:
        position = (rotation @ body.primitive.centre + transform[:3, 3]).tolist()
        body.bullet.resetBasePositionAndOrientation(body.id, position, quaternion)
