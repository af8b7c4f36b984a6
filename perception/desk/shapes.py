"""The classes of a desk's mask, and each object's shape as a few boxes and cylinders."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import CABINET_WALL, WALL, Cabinet, Desk, Laptop

HANDLE_THICKNESS = 0.02
"""In metres, from top to bottom."""
DRAWER_PLAY = 0.002
"""How much narrower the drawer is than its cabinet's inside, in metres."""
PANEL_THICKNESS = 0.001
"""Of the laptop's keyboard and screen, in metres."""
MOUTH_THICKNESS = 0.0005
"""Of the dark disc that stands for the inside of an open tumbler, in metres."""
UNIT_CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)
UNIT_CYLINDER = np.array(
    [[math.cos(a), math.sin(a), z] for a in np.arange(16) * math.tau / 16 for z in (-1, 1)]
)
Size = tuple[float, float, float]


class DeskClass(IntEnum):
    """The semantic class of a mask's pixel. Each but the background is one rigid object."""

    BACKGROUND = 0
    LAPTOP_BASE = 1
    LAPTOP_LID = 2
    CABINET = 3
    DRAWER = 4
    BOX = 5
    BOX_LID = 6
    TUMBLER = 7
    TUMBLER_LID = 8
    CREAM = 9

    @property
    def display_name(self) -> str:
        """The name as messages and legends show it, such as "box lid"."""
        return self.name.lower().replace("_", " ")


def class_named(name: str, source: Path) -> DeskClass:
    """The class that a labeller's name means, whatever its case. InputError names the `source`."""
    known = {label.name.lower(): label for label in DeskClass}
    if (plain := re.sub(r"[\s_-]+", "_", name.lower()).strip("_")) not in known:
        raise InputError(f"{source}: {unknown('class', name, known)}")
    return known[plain]


OBJECTS = tuple(label for label in DeskClass if label is not DeskClass.BACKGROUND)
LOOSE = (DeskClass.BOX_LID, DeskClass.TUMBLER, DeskClass.TUMBLER_LID, DeskClass.CREAM)
"""The objects that can be picked up."""
PALETTE = np.frombuffer(
    bytes.fromhex("f3f4f6 1e3a8a 60a5fa 78350f f59e0b 14532d 4ade80 6b21a8 e879f9 dc2626"), np.uint8
).reshape(-1, 3)
"""An RGB colour for each class, for showing masks."""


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
    def vertices(self) -> Array:
        """Its convex hull's vertices in the object's frame, shape (n, 3)."""
        unit = UNIT_CYLINDER if self.cylinder else UNIT_CUBE
        return np.asarray(self.centre + self.half_extents * unit)


def shapes(desk: Desk) -> dict[DeskClass, list[Primitive]]:
    """Each object's primitives, to the sizes in the desk file.

    A loose object's origin is the middle of its underside, and a fixture's is its `at`.
    """
    box, tumbler, cream = desk.box, desk.tumbler, desk.cream
    knob = (box.knob_diameter, box.knob_diameter, box.knob_height)
    outer, inner = tumbler.diameter, tumbler.diameter - 2 * WALL
    mouth = (inner, inner, MOUTH_THICKNESS)
    part = Primitive.standing
    return {
        DeskClass.LAPTOP_BASE: _laptop_base(desk.laptop),
        DeskClass.LAPTOP_LID: _laptop_lid(desk.laptop),
        DeskClass.CABINET: _cabinet(desk.cabinet),
        DeskClass.DRAWER: _drawer(desk.cabinet),
        DeskClass.BOX: _tray((box.depth, box.width, box.height)),
        DeskClass.BOX_LID: [
            part("body", (box.depth, box.width, box.lid_thickness)),
            part("knob", knob, bottom=box.lid_thickness, cylinder=True, dark=True),
        ],
        DeskClass.TUMBLER: [
            part("body", (outer, outer, tumbler.height), cylinder=True),
            part("mouth", mouth, bottom=tumbler.height, cylinder=True, dark=True),
        ],
        DeskClass.TUMBLER_LID: [part("body", (outer, outer, tumbler.lid_thickness), cylinder=True)],
        DeskClass.CREAM: [part("body", (cream.length, cream.width, cream.height))],
    }


def box_top(desk: Desk) -> Pose:
    """The middle of the box's rim, where its lid belongs."""
    return desk.box.pose(desk.surface + desk.box.height)


def box_floor(desk: Desk) -> Pose:
    """The middle of the box's floor, facing along its longer side."""
    turn = math.pi / 2 if desk.box.width > desk.box.depth else 0
    return desk.box.pose(desk.surface + WALL).moved(turn=turn)


def drawer_floor(desk: Desk, opening: float) -> Pose:
    """The middle of the floor that a fully open drawer exposes, facing across the drawer.

    Args:
        desk: The desk file.
        opening: How far the drawer is out now, in metres. The point moves with the drawer.
    """
    ahead = opening - desk.cabinet.travel / 2
    front = desk.cabinet.pose(desk.surface)
    return front.moved(ahead, up=CABINET_WALL / 2 + WALL, turn=math.pi / 2)


def _laptop_base(laptop: Laptop) -> list[Primitive]:
    depth, width = laptop.depth, laptop.width
    keyboard = (0.45 * depth, 0.85 * width, PANEL_THICKNESS)
    return [
        Primitive.standing("body", (depth, width, laptop.height), x=depth / 2),
        Primitive.standing("keyboard", keyboard, x=0.35 * depth, bottom=laptop.height, dark=True),
    ]


def _laptop_lid(laptop: Laptop) -> list[Primitive]:
    depth, width = laptop.depth, laptop.width
    screen = (0.85 * depth, 0.9 * width, PANEL_THICKNESS)
    return [
        Primitive.standing("body", (depth, width, laptop.lid_thickness), x=depth / 2),
        Primitive.standing("screen", screen, x=depth / 2, bottom=-PANEL_THICKNESS, dark=True),
    ]


def _cabinet(cabinet: Cabinet) -> list[Primitive]:
    depth, width, wall = cabinet.depth, cabinet.width, CABINET_WALL
    wall_height = cabinet.height - wall
    side = (width - wall) / 2
    return [
        Primitive.standing("top", (depth, width, wall), x=-depth / 2, bottom=wall_height),
        Primitive.standing("back", (wall, width, wall_height), x=wall / 2 - depth),
        Primitive.standing("right", (depth, wall, wall_height), x=-depth / 2, y=-side),
        Primitive.standing("left", (depth, wall, wall_height), x=-depth / 2, y=side),
    ]


def _drawer(cabinet: Cabinet) -> list[Primitive]:
    depth = cabinet.depth - CABINET_WALL
    width = cabinet.width - 2 * CABINET_WALL - DRAWER_PLAY
    height = cabinet.height - 2 * CABINET_WALL
    handle = Primitive.standing(
        "handle",
        (cabinet.handle_length, cabinet.handle_width, HANDLE_THICKNESS),
        x=cabinet.handle_length / 2,
        bottom=cabinet.handle_height - HANDLE_THICKNESS / 2,
    )
    return [*_tray((depth, width, height), x=-depth / 2, bottom=CABINET_WALL / 2), handle]


def _tray(size: Size, x: float = 0, bottom: float = 0) -> list[Primitive]:
    """A floor and four walls."""
    depth, width, height = size
    end, side = (depth - WALL) / 2, (width - WALL) / 2
    return [
        Primitive.standing("floor", (depth, width, WALL), x=x, bottom=bottom),
        Primitive.standing("back", (WALL, width, height), x=x - end, bottom=bottom),
        Primitive.standing("front", (WALL, width, height), x=x + end, bottom=bottom),
        Primitive.standing("right", (depth, WALL, height), x=x, y=-side, bottom=bottom),
        Primitive.standing("left", (depth, WALL, height), x=x, y=side, bottom=bottom),
    ]
