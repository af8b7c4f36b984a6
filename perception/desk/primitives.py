"""The boxes and cylinders that a desk's things are made of."""

import math
from dataclasses import dataclass

import numpy as np

from trialtree.core.geometry import UNIT_CUBE
from trialtree.core.spaces import Array

WALL = 0.005
"""The assumed thickness of the walls of a drawer, a container or a cup, in metres."""
UNIT_CYLINDER = np.array(
    [[math.cos(a), math.sin(a), z] for a in np.arange(16) * math.tau / 16 for z in (-1, 1)]
)
Size = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Primitive:
    """A box or an upright cylinder, aligned with the axes of the object that it is part of."""

    name: str
    centre: Array
    """In the object's frame, in metres."""
    half_extents: Array
    """Half its size along x, y and z, in metres."""
    cylinder: bool = False
    dark: bool = False
    """Whether it is drawn darker than the rest of the object."""

    @classmethod
    def standing(
        cls,
        name: str,
        size: Size,
        *,
        x: float = 0,
        y: float = 0,
        bottom: float = 0,
        cylinder: bool = False,
        dark: bool = False,
    ) -> "Primitive":
        """One of this full size, with the middle of its underside at (x, y, bottom)."""
        return cls(name, np.array([x, y, bottom + size[2] / 2]), np.array(size) / 2, cylinder, dark)

    @property
    def radius(self) -> float:
        """The radius of the circle that holds it, seen from above."""
        half_length, half_width, _ = self.half_extents.tolist()
        return float(half_length) if self.cylinder else math.hypot(half_length, half_width)

    @property
    def vertices(self) -> Array:
        """Its convex hull's vertices in the object's frame, shape (n, 3)."""
        unit = UNIT_CYLINDER if self.cylinder else 2 * UNIT_CUBE
        return np.asarray(self.centre + self.half_extents * unit)


def open_box(size: Size, x: float = 0, bottom: float = 0) -> list[Primitive]:
    """A floor and four walls of this outer size, placed as `Primitive.standing` places one."""
    depth, width, height = size
    end, side = (depth - WALL) / 2, (width - WALL) / 2
    return [
        Primitive.standing("floor", (depth, width, WALL), x=x, bottom=bottom),
        Primitive.standing("back", (WALL, width, height), x=x - end, bottom=bottom),
        Primitive.standing("front", (WALL, width, height), x=x + end, bottom=bottom),
        Primitive.standing("right", (depth, WALL, height), x=x, y=-side, bottom=bottom),
        Primitive.standing("left", (depth, WALL, height), x=x, y=side, bottom=bottom),
    ]
