"""The desk file: what a person measures with a ruler, in metres in the robot's base frame."""

import math
from itertools import combinations
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from trialtree.core.config import Config
from trialtree.core.geometry import Pose

Length = Annotated[float, Field(ge=0.002, le=1)]
Coordinate = Annotated[float, Field(ge=-2, le=2)]
WALL = 0.005
"""The thickness that is allowed for the walls of the drawer, the box and the tumbler."""
CABINET_WALL = 0.01
PUSHING_ROOM = 0.04
"""For the fingers, beyond an open drawer's handle and behind an open laptop."""


class Fixed(Config):
    """Something that is fixed to the desk."""

    at: tuple[Coordinate, Coordinate]
    facing_deg: float
    """From x toward y."""
    width: Length
    depth: Length
    """Along the way that it faces."""
    height: Length

    def pose(self, z: float) -> Pose:
        return Pose(*self.at, z, math.radians(self.facing_deg))

    @property
    def extent(self) -> tuple[float, float]:
        """How far it can reach behind and ahead of `at`."""
        return -self.depth / 2, self.depth / 2


class Laptop(Fixed):
    """`at` is the middle of the hinge, it faces its user, and `height` is its base's."""

    lid_thickness: Length
    widest_deg: Annotated[float, Field(ge=90, le=135)]
    """The furthest that its lid is ever left open."""

    @property
    def extent(self) -> tuple[float, float]:
        lean = self.depth * math.cos(math.radians(self.widest_deg))
        return lean - self.lid_thickness - PUSHING_ROOM, self.depth


class Cabinet(Fixed):
    """`at` is the middle of the closed drawer's front, which faces the way that it opens."""

    travel: Length
    handle_length: Length
    """The handle is a tab that stands out from the front, and is gripped by its sides."""
    handle_width: Length
    handle_height: Length
    """From the desk to its middle."""

    @property
    def extent(self) -> tuple[float, float]:
        return -self.depth, self.travel + self.handle_length + PUSHING_ROOM

    @model_validator(mode="after")
    def _holds_its_drawer(self) -> Self:
        if self.travel > self.depth - 2 * CABINET_WALL:
            raise ValueError(f"a travel of {self.travel:g} would pull the drawer right out")
        if self.handle_height > self.height:
            raise ValueError("handle_height is above the cabinet")
        return self


class Crate(Fixed):
    """The box. `at` is its middle. Its lid is as wide as it is, with a round knob."""

    lid_thickness: Length
    knob_diameter: Length
    knob_height: Length


class Tumbler(Config):
    diameter: Length
    height: Length
    lid_thickness: Length


class Cream(Config):
    """It lies flat."""

    length: Length
    width: Length
    height: Length


class Mat(Config):
    """The free rectangle in which loose things lie."""

    x: tuple[Coordinate, Coordinate]
    y: tuple[Coordinate, Coordinate]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("x and y should each be [least, most]")
        return self


class Desk(Config):
    surface: Coordinate
    """Its height above the robot's base."""
    mat: Mat
    laptop: Laptop
    cabinet: Cabinet
    box: Crate
    tumbler: Tumbler
    cream: Cream

    @property
    def tallest(self) -> float:
        """The height of the highest point, above the robot's base."""
        laptop, box, tumbler = self.laptop, self.box, self.tumbler
        return self.surface + max(
            laptop.height + laptop.depth,
            self.cabinet.height,
            box.height + box.lid_thickness + box.knob_height,
            tumbler.height + tumbler.lid_thickness,
        )

    @property
    def footprints(self) -> dict[str, cv2.RotatedRect]:
        """In millimetres, since OpenCV's tolerances are made for pixels."""
        (near, far), (right, left) = self.mat.x, self.mat.y
        areas = {"mat": (Pose((near + far) / 2, (right + left) / 2), far - near, left - right)}
        for name in ("laptop", "cabinet", "box"):
            fixed: Fixed = getattr(self, name)
            back, front = fixed.extent
            areas[name] = fixed.pose(0).moved((back + front) / 2), front - back, fixed.width
        return {
            name: cv2.RotatedRect(
                (1000 * at.x, 1000 * at.y), (1000 * long, 1000 * wide), math.degrees(at.yaw)
            )
            for name, (at, long, wide) in areas.items()
        }

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for (one, first), (other, second) in combinations(self.footprints.items(), 2):
            if (
                cv2.intersectConvexConvex(np.array(first.points()), np.array(second.points()))[0]
                > 0
            ):
                raise ValueError(f"the {one} and the {other} overlap, counting what opens")
        cream, cabinet, box = self.cream, self.cabinet, self.box
        if cream.width > cream.length:
            raise ValueError("the cream's length should be its longer side")
        rooms = {
            "box": (max(box.width, box.depth), min(box.width, box.depth), box.height),
            "drawer": (
                cabinet.width - 2 * CABINET_WALL,
                cabinet.travel,
                cabinet.height - 2 * CABINET_WALL,
            ),
        }
        for name, (long, wide, high) in rooms.items():
            spare = min(long - cream.length, wide - cream.width, high + WALL - cream.height)
            if spare < 2 * WALL:
                raise ValueError(f"the cream does not fit in the {name}")
        return self
