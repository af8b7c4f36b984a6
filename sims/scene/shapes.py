"""Simple solids: how a rig file describes them, and how they become a URDF link."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
import scipy
from lxml.etree import SubElement
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import unknown
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.robots.urdf import Element
from trialtree.sims.bullet import pybullet

COLOURS = {
    "red": (0.85, 0.1, 0.1),
    "orange": (0.95, 0.5, 0.05),
    "yellow": (0.9, 0.85, 0.1),
    "green": (0.1, 0.7, 0.1),
    "cyan": (0.1, 0.8, 0.8),
    "blue": (0.1, 0.2, 0.85),
    "purple": (0.5, 0.1, 0.8),
    "pink": (0.9, 0.2, 0.65),
    "white": (0.95, 0.95, 0.95),
    "grey": (0.55, 0.55, 0.55),
    "black": (0.08, 0.08, 0.08),
}
DIMENSIONS = {
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "height"),
    "cup": ("radius", "height"),
    "tray": ("size",),
    "hole": ("radius", "height"),
}
"""The keys that each shape needs."""
CUP_SIDES = 12


def _named_colour(colour: object) -> object:
    if isinstance(colour, str) and colour not in COLOURS:
        raise ValueError(unknown("colour", colour, COLOURS))
    return COLOURS[colour] if isinstance(colour, str) else colour


Rgb = Annotated[tuple[Fraction, Fraction, Fraction], BeforeValidator(_named_colour)]
"""Red, green and blue from 0 to 1, or one of the names in `COLOURS`."""
Length = Annotated[float, Field(ge=0.0005, le=5)]
Coordinate = Annotated[float, Field(ge=-10, le=10)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Mass = Annotated[float, Field(ge=0.001, le=100)]
Friction = Annotated[float, Field(ge=0, le=3)]


def from_bullet(position: ArrayLike, quaternion: ArrayLike) -> Array:
    """Return the 4×4 transform of a position and a quaternion (x, y, z, w)."""
    pose = np.eye(4)
    pose[:3, :3] = np.array(pybullet.getMatrixFromQuaternion(quaternion)).reshape(3, 3)
    pose[:3, 3] = position
    return pose


def to_bullet(pose: Array) -> tuple[list[float], list[float]]:
    """Return the position and the quaternion (x, y, z, w) of a 4×4 transform."""
    return pose[:3, 3].tolist(), scipy.spatial.transform.Rotation.from_matrix(
        pose[:3, :3]
    ).as_quat().tolist()


@dataclass(frozen=True, eq=False)
class Solid:
    """A box, a sphere or a cylinder along z, placed in the frame of its body."""

    kind: str
    size: Array
    """Its extent along its own x, y and z."""
    pose: Array
    colour: tuple[float, ...]
    density: float = 1.0
    """Relative to the body's other solids."""

    @property
    def weight(self) -> float:
        """Its volume times its relative density."""
        filled = {"box": 1, "cylinder": math.pi / 4, "sphere": math.pi / 6}[self.kind]
        return filled * float(self.size.prod()) * self.density

    @property
    def gyration(self) -> Array:
        """Its inertia tensor per kilogram about its centre, in the body's axes, (3, 3)."""
        divisors = {"box": (12, 12, 12), "cylinder": (16, 16, 12), "sphere": (20, 20, 20)}
        moments = self.size**2 / divisors[self.kind]
        rotation = self.pose[:3, :3]
        return np.asarray(rotation @ np.diag(moments.sum() - moments) @ rotation.T)

    def reach(self, direction: Array) -> float:
        """How far it extends from the body's origin along a unit vector."""
        local = np.abs(direction @ self.pose[:3, :3]) * self.size / 2
        beyond = {
            "box": local.sum(),
            "cylinder": math.hypot(*local[:2]) + local[2],
            "sphere": self.size[0] / 2,
        }
        return float(direction @ self.pose[:3, 3] + beyond[self.kind])

    def scaled(self, scale: float) -> "Solid":
        """The same solid in a body that is `scale` times as large."""
        pose = self.pose.copy()
        pose[:3, 3] *= scale
        return replace(self, size=self.size * scale, pose=pose)


class Shape(Config):
    """A simple shape, whose origin is its centre. Lengths are in metres."""

    shape: Literal["box", "sphere", "cylinder", "cup", "tray", "hole"] | None = None
    size: tuple[Length, Length, Length] | None = None
    """A box's or a tray's outer length, width and height."""
    radius: Length | None = None
    """The outer radius of a round shape."""
    height: Length | None = None
    """A cylinder's or a cup's height, or a hole's depth."""
    wall: Length = 0.004
    """The thickness of a cup's or a tray's wall and floor."""

    @model_validator(mode="after")
    def _has_its_dimensions(self) -> Self:
        needed = DIMENSIONS.get(self.shape or "", ())
        given = tuple(key for key in ("size", "radius", "height") if getattr(self, key))
        if given != needed:
            if self.shape is None:
                raise ValueError(f"{given[0]} needs a shape: one of {', '.join(DIMENSIONS)}")
            raise ValueError(f"a {self.shape} takes {' and '.join(needed)}, and no other dimension")
        if self.shape in ("cup", "tray") and 2 * self.wall >= self.extent.min():
            raise ValueError(f"a wall of {self.wall:g} m leaves no room inside the {self.shape}")
        return self

    @property
    def extent(self) -> Array:
        """Its size along its own x, y and z."""
        diameter = 2 * (self.radius or 0)
        return np.array(self.size or (diameter, diameter, self.height or diameter))

    def solids(self, pose: Array, colour: tuple[float, ...], density: float = 1) -> list[Solid]:
        """The convex solids that it is made of, when it is at `pose` in its body's frame."""
        extent, wall = self.extent, self.wall
        if self.shape not in ("cup", "tray"):
            return [Solid(str(self.shape), extent, pose, colour, density)]
        if self.shape == "cup":
            side = extent[0] * math.tan(math.pi / CUP_SIDES)
            floor, sides = "cylinder", [(extent[0], side)] * CUP_SIDES
        else:
            floor, sides = "box", [(extent[0], extent[1]), (extent[1], extent[0])] * 2
        pieces = [(floor, (*extent[:2], wall), transform((0, 0, (wall - extent[2]) / 2)))]
        for index, (across, length) in enumerate(sides):
            turn = transform(rpy=(0, 0, math.tau * index / len(sides)))
            place = turn @ transform(((across - wall) / 2, 0, 0))
            pieces.append(("box", (wall, length, extent[2]), place))
        return [
            Solid(kind, np.array(size), pose @ at, colour, density) for kind, size, at in pieces
        ]


class Part(Shape):
    """One shape of a compound object or of a tool."""

    shape: Literal["box", "sphere", "cylinder", "cup", "tray"]
    position: Vector = (0, 0, 0)
    """Its centre, in the frame of the object or of the tool centre point."""
    rpy_deg: tuple[float, float, float] = (0, 0, 0)
    colour: Rgb | None = None
    """Without it, the colour of the whole."""
    density: Annotated[float, Field(ge=0.001, le=1000)] = 1
    """Relative to the other parts. It shares out the mass of the whole."""


def solids_of(parts: Sequence[Part], colour: tuple[float, ...]) -> list[Solid]:
    """Return the solids of a compound, in `colour` where a part has none of its own."""
    return [
        solid
        for part in parts
        for solid in part.solids(
            transform(part.position, np.radians(part.rpy_deg)), part.colour or colour, part.density
        )
    ]


def numbers(values: ArrayLike) -> str:
    """Return numbers as a URDF's attribute has them."""
    return " ".join(f"{value:.9g}" for value in np.ravel(values))


def add_origin(parent: Element, pose: Array) -> None:
    """Give a URDF element the `<origin>` of a 4×4 transform."""
    rpy = scipy.spatial.transform.Rotation.from_matrix(pose[:3, :3]).as_euler(
        "xyz", suppress_warnings=True
    )
    SubElement(parent, "origin", xyz=numbers(pose[:3, 3]), rpy=numbers(rpy))


def add_link(robot: Element, name: str, solids: Sequence[Solid], mass: float) -> None:
    """Add a link to a URDF, with its solids' shapes, centre of mass and inertia."""
    link = SubElement(robot, "link", name=name)
    centre, inertia = np.zeros(3), np.zeros((3, 3))
    if solids:
        weights = np.array([solid.weight for solid in solids])
        centre = np.average([solid.pose[:3, 3] for solid in solids], axis=0, weights=weights)
        for solid, share in zip(solids, mass * weights / weights.sum(), strict=True):
            arm = solid.pose[:3, 3] - centre
            inertia += share * (solid.gyration + arm @ arm * np.eye(3) - np.outer(arm, arm))
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=numbers(centre))
    SubElement(inertial, "mass", value=numbers(mass))
    upper = zip(*np.triu_indices(3), strict=True)
    moments = {f"i{'xyz'[i]}{'xyz'[j]}": numbers(inertia[i, j]) for i, j in upper}
    SubElement(inertial, "inertia", moments)
    for solid in solids:
        collision = SubElement(link, "collision")
        add_origin(collision, solid.pose)
        radius = {"radius": numbers(solid.size[0] / 2)}
        dimensions = {
            "box": {"size": numbers(solid.size)},
            "sphere": radius,
            "cylinder": {**radius, "length": numbers(solid.size[2])},
        }
        SubElement(SubElement(collision, "geometry"), solid.kind, dimensions[solid.kind])
