"""The desk file: a desk's sizes and places, in metres in the robot's base frame."""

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
"""The assumed thickness of the walls of the drawer, the box and the tumbler, in metres."""
CABINET_WALL = 0.01
"""The same for the cabinet."""
FINGER_CLEARANCE = 0.04
"""The metres kept free beyond an open drawer's handle, and behind an open laptop."""
MIN_OPEN_SHARE = 0.8
"""The share of its travel from which the drawer counts as open."""
MILLIMETRES = 1000
"""In a metre."""


class Fixture(Config):
    """An object that stays in one place on the desk."""

    at: tuple[Coordinate, Coordinate]
    """The x and y of its origin."""
    facing_deg: float
    """Its yaw, from x toward y."""
    width: Length
    depth: Length
    """Along the direction in which it faces."""
    height: Length

    def pose(self, z: float) -> Pose:
        """The pose of its origin, at height `z`."""
        return Pose(*self.at, z, math.radians(self.facing_deg))

    @property
    def extent(self) -> tuple[float, float]:
        """Its back and front edges along the direction in which it faces, with what opens."""
        return -self.depth / 2, self.depth / 2


class Laptop(Fixture):
    """A laptop that faces its user. `at` is the middle of the hinge, and `height` is its base's."""

    lid_thickness: Length
    widest_deg: Annotated[float, Field(ge=90, le=135)]
    """The largest angle at which its lid is ever left open."""

    @property
    def extent(self) -> tuple[float, float]:
        overhang = self.depth * math.cos(math.radians(self.widest_deg))
        return overhang - self.lid_thickness - FINGER_CLEARANCE, self.depth


class Cabinet(Fixture):
    """A cabinet with one drawer, facing the way that it opens. `at` is the middle of its front."""

    travel: Length
    """How far the drawer comes out."""
    handle_length: Length
    """The handle is a tab that stands out from the front, and is gripped by its sides."""
    handle_width: Length
    handle_height: Length
    """From the desk to the handle's middle."""

    @property
    def extent(self) -> tuple[float, float]:
        return -self.depth, self.travel + self.handle_length + FINGER_CLEARANCE

    def is_open(self, opening: float) -> bool:
        """Whether a drawer that is `opening` metres out has room to take the cream."""
        return opening >= MIN_OPEN_SHARE * self.travel

    @model_validator(mode="after")
    def _holds_its_drawer(self) -> Self:
        if self.travel > self.depth - 2 * CABINET_WALL:
            raise ValueError(f"a travel of {self.travel:g} would pull the drawer right out")
        if self.handle_height > self.height:
            raise ValueError("handle_height is above the cabinet")
        return self


class LiddedBox(Fixture):
    """A box whose middle is `at`. Its loose lid is as wide as the box, and has a round knob."""

    lid_thickness: Length
    knob_diameter: Length
    knob_height: Length


class Tumbler(Config):
    """An upright cylindrical cup, with a loose lid of the same diameter."""

    diameter: Length
    height: Length
    lid_thickness: Length


class Cream(Config):
    """A tube of hand cream, modelled as a box that lies flat."""

    length: Length
    width: Length
    height: Length


class Mat(Config):
    """The free rectangle in which loose objects lie. `x` and `y` are each [min, max]."""

    x: tuple[Coordinate, Coordinate]
    y: tuple[Coordinate, Coordinate]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("x and y should each be [min, max]")
        return self


class Desk(Config):
    """A whole desk file. It is refused if objects overlap, or the cream fits no container."""

    surface: Coordinate
    """The height of the desk's top above the robot's base."""
    mat: Mat
    laptop: Laptop
    cabinet: Cabinet
    box: LiddedBox
    tumbler: Tumbler
    cream: Cream

    @property
    def max_height(self) -> float:
        """The highest that any object reaches above the robot's base, with the laptop open."""
        laptop, box, tumbler = self.laptop, self.box, self.tumbler
        return self.surface + max(
            laptop.height + laptop.depth,
            self.cabinet.height,
            box.height + box.lid_thickness + box.knob_height,
            tumbler.height + tumbler.lid_thickness,
        )

    @property
    def footprints(self) -> dict[str, cv2.RotatedRect]:
        """The areas of the mat and each fixture, in millimetres: OpenCV's tolerances suit those."""
        (near, far), (right, left) = self.mat.x, self.mat.y
        mat_centre = Pose((near + far) / 2, (right + left) / 2)
        areas = {"mat": _rectangle(mat_centre, far - near, left - right)}
        for name in ("laptop", "cabinet", "box"):
            fixture: Fixture = getattr(self, name)
            back, front = fixture.extent
            centre = fixture.pose(0).moved((back + front) / 2)
            areas[name] = _rectangle(centre, front - back, fixture.width)
        return areas

    @model_validator(mode="after")
    def _nothing_overlaps(self) -> Self:
        corners = {name: np.array(area.points()) for name, area in self.footprints.items()}
        for one, other in combinations(corners, 2):
            shared_area, _ = cv2.intersectConvexConvex(corners[one], corners[other])
            if shared_area > 0:
                raise ValueError(f"the {one} and the {other} overlap, counting what opens")
        return self

    @model_validator(mode="after")
    def _cream_fits(self) -> Self:
        cream, cabinet, box = self.cream, self.cabinet, self.box
        if cream.width > cream.length:
            raise ValueError("the cream's length should be its longer side")
        containers = {
            "box": (max(box.width, box.depth), min(box.width, box.depth), box.height),
            "drawer": (
                cabinet.width - 2 * CABINET_WALL,
                cabinet.travel,
                cabinet.height - 2 * CABINET_WALL,
            ),
        }
        for name, (length, width, height) in containers.items():
            spare = min(length - cream.length, width - cream.width, height + WALL - cream.height)
            if spare < 2 * WALL:
                raise ValueError(f"the cream does not fit in the {name}")
        return self


def _rectangle(centre: Pose, length: float, width: float) -> cv2.RotatedRect:
    return cv2.RotatedRect(
        (MILLIMETRES * centre.x, MILLIMETRES * centre.y),
        (MILLIMETRES * length, MILLIMETRES * width),
        math.degrees(centre.yaw),
    )
