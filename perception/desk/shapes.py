"""Each thing on a desk as a few blocks and cylinders, to the sizes in the desk file."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import CABINET_WALL, WALL, Desk

HANDLE_THICKNESS = 0.02
CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)
CYLINDER = np.array(
    [[math.cos(a), math.sin(a), z] for a in np.arange(16) * math.tau / 16 for z in (-1, 1)]
)


class DeskClass(IntEnum):
    """What a pixel of a mask shows."""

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
        return self.name.lower().replace("_", " ")


LOOSE = (DeskClass.BOX_LID, DeskClass.TUMBLER, DeskClass.TUMBLER_LID, DeskClass.CREAM)
PALETTE = np.frombuffer(
    bytes.fromhex("f3f4f6 1e3a8a 60a5fa 78350f f59e0b 14532d 4ade80 6b21a8 e879f9 dc2626"), np.uint8
).reshape(-1, 3)
"""RGB, for showing masks."""


@dataclass(frozen=True, eq=False)
class Part:
    middle: Array
    """In the frame of the thing that it belongs to."""
    half: Array
    round: bool = False
    """An upright cylinder, not a block."""
    grip: bool = False
    """Whether this is where the thing is held."""
    dark: bool = False

    @property
    def corners(self) -> Array:
        return np.asarray(self.middle + self.half * (CYLINDER if self.round else CUBE))


def shapes(desk: Desk) -> dict[DeskClass, list[Part]]:
    """A loose thing's frame is in the middle of its underside, and a fixed one's at its `at`."""
    laptop, cabinet, box, tumbler = desk.laptop, desk.cabinet, desk.box, desk.tumbler
    long, wide, lid, across = laptop.depth, laptop.width, laptop.lid_thickness, tumbler.diameter
    deep, high, knob, tab = cabinet.depth, cabinet.height, box.knob_diameter, cabinet.handle_length
    wall, side = CABINET_WALL, (cabinet.width - CABINET_WALL) / 2
    tray = deep - wall, cabinet.width - 2 * wall - 0.002, high - 2 * wall
    tab_size = tab, cabinet.handle_width, HANDLE_THICKNESS
    return {
        DeskClass.LAPTOP_BASE: [
            _part((long, wide, laptop.height), long / 2),
            _part((0.45 * long, 0.85 * wide, 0.001), 0.35 * long, 0, laptop.height, dark=True),
        ],
        DeskClass.LAPTOP_LID: [
            _part((long, wide, lid), long / 2),
            _part((0.85 * long, 0.9 * wide, 0.001), long / 2, 0, -0.001, dark=True),
        ],
        DeskClass.CABINET: [
            _part((deep, cabinet.width, wall), -deep / 2, 0, high - wall),
            _part((wall, cabinet.width, high - wall), wall / 2 - deep),
            *(_part((deep, wall, high - wall), -deep / 2, y) for y in (-side, side)),
        ],
        DeskClass.DRAWER: [
            *_tray(tray, -tray[0] / 2, wall / 2),
            _part(tab_size, tab / 2, 0, cabinet.handle_height - HANDLE_THICKNESS / 2, grip=True),
        ],
        DeskClass.BOX: _tray((box.depth, box.width, box.height)),
        DeskClass.BOX_LID: [
            _part((box.depth, box.width, box.lid_thickness)),
            _part((knob, knob, box.knob_height), 0, 0, box.lid_thickness, True, True, True),
        ],
        DeskClass.TUMBLER: [
            _part((across, across, tumbler.height), round=True, grip=True),
            _part((across - 2 * WALL,) * 2 + (0.0005,), 0, 0, tumbler.height, True, dark=True),
        ],
        DeskClass.TUMBLER_LID: [
            _part((across, across, tumbler.lid_thickness), round=True, grip=True)
        ],
        DeskClass.CREAM: [
            _part((desk.cream.length, desk.cream.width, desk.cream.height), grip=True)
        ],
    }


def box_top(desk: Desk) -> Pose:
    """Where the box's lid belongs."""
    return desk.box.pose(desk.surface + desk.box.height)


def box_floor(desk: Desk) -> Pose:
    """Facing along the box's longer side."""
    turn = math.pi / 2 if desk.box.width > desk.box.depth else 0
    return desk.box.pose(desk.surface + WALL).moved(turn=turn)


def drawer_floor(desk: Desk, opening: float) -> Pose:
    """The middle of what an open drawer shows, facing across it."""
    ahead = opening - desk.cabinet.travel / 2
    return desk.cabinet.pose(desk.surface).moved(ahead, 0, CABINET_WALL / 2 + WALL, math.pi / 2)


def _part(
    size: tuple[float, ...],
    x: float = 0,
    y: float = 0,
    bottom: float = 0,
    round: bool = False,
    grip: bool = False,
    dark: bool = False,
) -> Part:
    return Part(np.array([x, y, bottom + size[2] / 2]), np.array(size) / 2, round, grip, dark)


def _tray(size: tuple[float, float, float], x: float = 0, bottom: float = 0) -> list[Part]:
    long, wide, high = size
    return [
        _part((long, wide, WALL), x, 0, bottom),
        *(_part((WALL, wide, high), x + end * (long - WALL) / 2, 0, bottom) for end in (-1, 1)),
        *(_part((long, WALL, high), x, side * (wide - WALL) / 2, bottom) for side in (-1, 1)),
    ]
