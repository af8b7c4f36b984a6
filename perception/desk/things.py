"""The four kinds of thing that a desk file lists, each with its sizes and its rigid parts.

Lengths are in metres. A method that takes a `pose` takes that of the thing's body, so it serves
for where the file has the thing, where a camera finds it, and where a simulator puts it.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import unknown
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.colour import Colour
from trialtree.perception.desk.primitives import WALL, Primitive, open_box

Length = Annotated[float, Field(ge=0.002, le=1)]
Coordinate = Annotated[float, Field(ge=-2, le=2)]
MAT = "mat"
"""In `belongs`, it stands for a place of the object's own on the mat."""
CABINET_WALL = 0.01
"""The assumed thickness of the walls around a drawer."""
FINGER_CLEARANCE = 0.04
"""Kept free beyond an open drawer's handle, and behind an open hinged lid."""
MIN_OPEN_SHARE = 0.8
"""The share of its travel from which a drawer counts as open."""
HANDLE_THICKNESS = 0.02
"""From top to bottom."""
DRAWER_PLAY = 0.002
"""How much narrower a drawer is than its cabinet's inside."""
PANEL_THICKNESS = 0.001
"""The thickness of the dark panels on the two inner faces of a hinged thing."""
MOUTH_THICKNESS = 0.0005
"""The thickness of the dark disc that stands for the inside of a cup."""


@dataclass(frozen=True, eq=False)
class Part:
    """A rigid part of a thing, which has a class of its own in a mask."""

    name: str
    primitives: list[Primitive]
    """In the part's frame. The first has its outline from above, as a tray's floor does."""
    colour: Colour | None
    grip: Primitive | None = None
    """The primitive by which it is held, between fingers that close along y."""


class Thing(Config):
    """The base of the kinds of thing. It has a body, and may have one part that moves on it."""

    name: Annotated[str, Field(exclude=True)]
    """The name of its table."""
    kind: str
    height: Length
    colour: Colour | None = None
    """Its body's colour. If every part has a colour, the desk is seen by those."""

    @property
    def body(self) -> str:
        """The name of its main part."""
        return self.name

    @property
    def lid(self) -> str | None:
        """The name of its loose lid, if it has one."""
        return None

    @property
    @abstractmethod
    def parts(self) -> list[Part]:
        """Its body, and then its lid or its drawer."""

    @property
    @abstractmethod
    def max_height(self) -> float:
        """How high it ever reaches above its underside."""

    def lid_seat(self, pose: Pose) -> Pose:
        """The middle of its rim, where a lid belongs."""
        return pose.moved(up=self.height)

    @model_validator(mode="before")
    @classmethod
    def _knows_its_keys(cls, table: Any) -> Any:
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, set(cls.model_fields) - {"name"}))
        return table


class Loose(Thing):
    """An object that is carried: a box that lies flat, or an upright cylinder that may have a lid.

    Its origin is the middle of its underside, and its length is along x.
    """

    kind: Literal["loose"]
    length: Length | None = None
    width: Length | None = None
    diameter: Length | None = None
    hollow: bool = False
    """Whether a cylinder is open at the top, as a cup is. One with a lid always is."""
    lid_thickness: Length | None = None
    """The thickness of a cylinder's loose lid, which has the same diameter."""
    lid_colour: Colour | None = None
    belongs: Annotated[tuple[str, ...], Field(min_length=1)] = (MAT,)
    """Where a tidy desk may have it: "mat", containers and drawers. The goal says which."""

    @property
    def size(self) -> tuple[float, float]:
        """Its extent along x and y."""
        return self.diameter or self.length or 0, self.diameter or self.width or 0

    @property
    def lid(self) -> str | None:
        return f"{self.name}_lid" if self.lid_thickness else None

    @property
    def max_height(self) -> float:
        return self.height + (self.lid_thickness or 0)

    @property
    def parts(self) -> list[Part]:
        body = Primitive.standing("body", (*self.size, self.height), cylinder=bool(self.diameter))
        primitives = [body]
        if self.diameter and (self.hollow or self.lid):
            inner = self.diameter - 2 * WALL
            mouth = inner, inner, MOUTH_THICKNESS
            primitives.append(
                Primitive.standing("mouth", mouth, bottom=self.height, cylinder=True, dark=True)
            )
        parts = [Part(self.body, primitives, self.colour, grip=body)]
        if self.lid and self.lid_thickness:
            disc = Primitive.standing("body", (*self.size, self.lid_thickness), cylinder=True)
            parts.append(Part(self.lid, [disc], self.lid_colour, grip=disc))
        return parts

    @model_validator(mode="before")
    @classmethod
    def _may_belong_in_one_place(cls, table: Any) -> Any:
        home = table.get("belongs")
        return {**table, "belongs": [home]} if isinstance(home, str) else table

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        given = bool(self.length), bool(self.width), bool(self.diameter)
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("needs either length and width, or diameter")
        if self.size[1] > self.size[0]:
            raise ValueError("length should be its longer side")
        if (self.hollow or self.lid) and (self.diameter or 0) <= 2 * WALL:
            raise ValueError(f"only one with a diameter over {2 * WALL:g} is hollow or has a lid")
        if self.lid_colour and not self.lid:
            raise ValueError("lid_colour needs a lid_thickness")
        return self


class Fixture(Thing):
    """The base of the furniture: things that the robot does not carry."""

    at: tuple[Coordinate, Coordinate]
    """The x and y of its origin."""
    facing_deg: float
    """Its yaw, from x toward y."""
    width: Length
    depth: Length
    """Along the direction in which it faces."""

    def pose(self, z: float) -> Pose:
        """The pose of its origin as the file has it, at height `z`."""
        return Pose(*self.at, z, math.radians(self.facing_deg))

    @property
    def extent(self) -> tuple[float, float]:
        """Its back and front edges along the direction in which it faces, with what opens."""
        return -self.depth / 2, self.depth / 2


class HingedLid(Fixture):
    """A flat base with a lid hinged at its back edge. `height` is the base's.

    `at` is the middle of the hinge, and it faces its user. The lid's origin is on the hinge.
    """

    kind: Literal["hinged_lid"]
    lid_thickness: Length
    widest_deg: Annotated[float, Field(ge=90, le=135)]
    """The largest angle at which its lid is ever left open."""
    lid_colour: Colour | None = None

    @property
    def body(self) -> str:
        return f"{self.name}_base"

    @property
    def moving_part(self) -> str:
        """The name of the part that turns on the hinge."""
        return f"{self.name}_lid"

    def moving_transform(self, pose: Pose, opening: float) -> Array:
        """The lid's 4×4 pose, when it is `opening` radians open."""
        return np.asarray(self.lid_seat(pose).matrix @ pitch(opening))

    @property
    def max_height(self) -> float:
        return self.height + self.depth

    @property
    def extent(self) -> tuple[float, float]:
        overhang = self.depth * math.cos(math.radians(self.widest_deg))
        return overhang - self.lid_thickness - FINGER_CLEARANCE, self.depth

    @property
    def parts(self) -> list[Part]:
        depth, width, standing = self.depth, self.width, Primitive.standing
        lower = 0.45 * depth, 0.85 * width, PANEL_THICKNESS
        upper = 0.85 * depth, 0.9 * width, PANEL_THICKNESS
        base = [
            standing("body", (depth, width, self.height), x=depth / 2),
            standing("panel", lower, x=0.35 * depth, bottom=self.height, dark=True),
        ]
        lid = [
            standing("body", (depth, width, self.lid_thickness), x=depth / 2),
            standing("panel", upper, x=depth / 2, bottom=-PANEL_THICKNESS, dark=True),
        ]
        return [Part(self.body, base, self.colour), Part(self.moving_part, lid, self.lid_colour)]


class Storage(Fixture):
    """The base of the furniture that loose objects are put into."""

    @property
    def holder(self) -> str:
        """The name of the part on whose floor they lie."""
        return self.body

    @property
    @abstractmethod
    def inside(self) -> tuple[float, float, float]:
        """The room in it: the depth and width of the floor that can be reached, and the height."""

    @property
    def hides_contents(self) -> bool:
        """Whether it is shut on a tidy desk."""
        return math.isfinite(self.inside[2])

    @abstractmethod
    def floor(self, pose: Pose, opening: float = 0) -> Pose:
        """The middle of that floor, with a drawer `opening` metres out."""

    @model_validator(mode="after")
    def _has_room_inside(self) -> Self:
        if min(self.inside) <= 0:
            raise ValueError("it is too small to have room inside its walls")
        return self


class Container(Storage):
    """An open box whose middle is `at`. It may have a loose lid as wide as itself, with a knob."""

    kind: Literal["container"]
    lid_thickness: Length | None = None
    knob_diameter: Length | None = None
    knob_height: Length | None = None
    lid_colour: Colour | None = None

    @property
    def lid(self) -> str | None:
        return f"{self.name}_lid" if self.lid_thickness else None

    @property
    def max_height(self) -> float:
        return self.height + (self.lid_thickness or 0) + (self.knob_height or 0)

    @property
    def inside(self) -> tuple[float, float, float]:
        headroom = self.height - WALL if self.lid else math.inf
        return self.depth - 2 * WALL, self.width - 2 * WALL, headroom

    def floor(self, pose: Pose, opening: float = 0) -> Pose:
        return pose.moved(up=WALL)

    @property
    def parts(self) -> list[Part]:
        parts = [Part(self.body, open_box((self.depth, self.width, self.height)), self.colour)]
        if self.lid and self.lid_thickness and self.knob_diameter and self.knob_height:
            plate = Primitive.standing("body", (self.depth, self.width, self.lid_thickness))
            size = self.knob_diameter, self.knob_diameter, self.knob_height
            knob = Primitive.standing(
                "knob", size, bottom=self.lid_thickness, cylinder=True, dark=True
            )
            parts.append(Part(self.lid, [plate, knob], self.lid_colour, grip=knob))
        return parts

    @model_validator(mode="after")
    def _has_a_whole_lid_or_none(self) -> Self:
        sizes = self.lid_thickness, self.knob_diameter, self.knob_height
        if (any(sizes) or self.lid_colour) and not all(sizes):
            raise ValueError("a lid needs lid_thickness, knob_diameter and knob_height")
        return self


class Drawer(Storage):
    """A cabinet with one drawer, facing the way that it opens. `at` is the middle of its front.

    A name that ends in "drawer" is the drawer's, and its cabinet is NAME_cabinet. Any other name is
    the cabinet's, and its drawer is "drawer". When it is shut, the two have the same origin.
    """

    kind: Literal["drawer"]
    travel: Length
    """How far the drawer comes out."""
    handle_length: Length
    """The handle is a tab that stands out from the front, and is gripped by its sides."""
    handle_width: Length
    handle_height: Length
    """From the desk to the handle's middle."""
    drawer_colour: Colour | None = None

    @property
    def body(self) -> str:
        return f"{self.name}_cabinet" if self.name == self.moving_part else self.name

    @property
    def moving_part(self) -> str:
        """The name of the part that slides."""
        return self.name if self.name.endswith("drawer") else "drawer"

    def moving_transform(self, pose: Pose, opening: float) -> Array:
        """The drawer's 4×4 pose, when it is `opening` metres out."""
        return pose.moved(opening).matrix

    @property
    def holder(self) -> str:
        return self.moving_part

    @property
    def max_height(self) -> float:
        return self.height

    @property
    def extent(self) -> tuple[float, float]:
        return -self.depth, self.travel + self.handle_length + FINGER_CLEARANCE

    @property
    def inside(self) -> tuple[float, float, float]:
        width = self.width - 2 * (CABINET_WALL + WALL) - DRAWER_PLAY
        return self.travel - 2 * WALL, width, self.height - 2 * CABINET_WALL - WALL

    def floor(self, pose: Pose, opening: float = 0) -> Pose:
        return pose.moved(opening - self.travel / 2, up=CABINET_WALL / 2 + WALL)

    def is_open(self, opening: float) -> bool:
        """Whether a drawer that is `opening` metres out has room to take an object."""
        return opening >= MIN_OPEN_SHARE * self.travel

    @property
    def parts(self) -> list[Part]:
        depth, width, wall, standing = self.depth, self.width, CABINET_WALL, Primitive.standing
        wall_height, side = self.height - wall, (width - wall) / 2
        cabinet = [
            standing("top", (depth, width, wall), x=-depth / 2, bottom=wall_height),
            standing("back", (wall, width, wall_height), x=wall / 2 - depth),
            standing("right", (depth, wall, wall_height), x=-depth / 2, y=-side),
            standing("left", (depth, wall, wall_height), x=-depth / 2, y=side),
        ]
        handle = standing(
            "handle",
            (self.handle_length, self.handle_width, HANDLE_THICKNESS),
            x=self.handle_length / 2,
            bottom=self.handle_height - HANDLE_THICKNESS / 2,
        )
        size = depth - wall, width - 2 * wall - DRAWER_PLAY, self.height - 2 * wall
        drawer = [*open_box(size, x=-size[0] / 2, bottom=wall / 2), handle]
        return [
            Part(self.body, cabinet, self.colour),
            Part(self.moving_part, drawer, self.drawer_colour, grip=handle),
        ]

    @model_validator(mode="after")
    def _holds_its_drawer(self) -> Self:
        if self.travel > self.depth - 2 * CABINET_WALL:
            raise ValueError(f"a travel of {self.travel:g} would pull the drawer right out")
        if self.handle_height > self.height:
            raise ValueError("handle_height is above the cabinet")
        return self


def pitch(angle: float) -> Array:
    """The 4×4 rotation about y that raises what lies ahead."""
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0, -s, 0], [0, 1, 0, 0], [s, 0, c, 0], [0, 0, 0, 1]])


KINDS: dict[str, type[Thing]] = {
    "hinged_lid": HingedLid,
    "drawer": Drawer,
    "container": Container,
    "loose": Loose,
}
"""In the order in which a desk's classes and motions are numbered."""
