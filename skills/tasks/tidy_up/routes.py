"""Where the fingertips must go, from a mask and the desk file."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.shapes import box_floor, box_top, drawer_floor

ABOVE = 0.004
"""How far the fingertips stay above what a thing stands on, and a thing above its seat."""
GRIP_DEPTH = 0.03
RUN_UP = 0.015
PUSH_SHARE = 0.85
"""How far up the laptop's lid it is pushed."""
OPEN_SHARE = 0.8


class RouteTarget(StrEnum):
    """A thing to grasp, a place to let go of one, or a way to push or pull."""

    CREAM = auto()
    TUMBLER = auto()
    TUMBLER_LID = auto()
    BOX_LID = auto()
    TUMBLER_TOP = auto()
    BOX_TOP = auto()
    BOX_INSIDE = auto()
    DRAWER_INSIDE = auto()
    DRAWER_OPENING = auto()
    DRAWER_CLOSING = auto()
    LAPTOP_CLOSING = auto()


@dataclass(frozen=True)
class Route:
    """The first spot is reached from above, and the others in straight lines."""

    spots: tuple[Pose, ...]


@dataclass(frozen=True)
class Router:
    desk: Desk
    locator: Locator
    finger_width: float

    def route(self, target: RouteTarget) -> Route:
        """NotSeenError if the mask does not show what the target needs."""
        find: Callable[[], Pose | list[Pose]] = getattr(self, f"_{target}")
        found = find()
        return Route((found,) if isinstance(found, Pose) else tuple(found))

    def _cream(self) -> Pose:
        return self.locator.cream().moved(up=ABOVE)

    def _tumbler(self) -> Pose:
        return _outward(self.locator.tumbler()).moved(up=self.desk.tumbler.height - GRIP_DEPTH)

    def _tumbler_lid(self) -> Pose:
        return _outward(self.locator.tumbler_lid()).moved(up=ABOVE)

    def _box_lid(self) -> Pose:
        return self.locator.box_lid().moved(up=self.desk.box.lid_thickness + ABOVE)

    def _tumbler_top(self) -> Pose:
        return _outward(self.locator.tumbler()).moved(up=self.desk.tumbler.height + ABOVE)

    def _box_top(self) -> Pose:
        self.locator.require_box(open=False)
        return box_top(self.desk).moved(up=self.desk.box.lid_thickness + ABOVE)

    def _box_inside(self) -> Pose:
        """Level with the rim, since the fingers have no room to open further down."""
        self.locator.require_box(open=True)
        return replace(box_floor(self.desk), z=box_top(self.desk).z + ABOVE)

    def _drawer_inside(self) -> Pose:
        """Level with the cabinet's top, which the fingers may reach over as they open."""
        cabinet, opening = self.desk.cabinet, self.locator.drawer_opening()
        if opening < OPEN_SHARE * cabinet.travel:
            raise NotSeenError("the drawer is not open")
        top = self.desk.surface + cabinet.height
        return replace(drawer_floor(self.desk, opening), z=top + ABOVE)

    def _drawer_opening(self) -> list[Pose]:
        cabinet = self.desk.cabinet
        handle = self._handle_end().moved(-0.4 * cabinet.handle_length)
        return [handle.moved(self.locator.drawer_opening()), handle.moved(cabinet.travel - ABOVE)]

    def _drawer_closing(self) -> list[Pose]:
        """From beyond its whole travel, so that a misjudged opening cannot land on the handle."""
        self.locator.drawer_opening()  # It must be there.
        shut = self._handle_end().moved(self.finger_width / 2 + 0.001)
        return [shut.moved(self.desk.cabinet.travel + RUN_UP), shut, shut.moved(2 * ABOVE)]

    def _laptop_closing(self) -> list[Pose]:
        """From behind the lid, in an arc about the hinge. How far it is open does not matter."""
        self.locator.require_laptop()
        laptop = self.desk.laptop
        hinge = laptop.pose(self.desk.surface + laptop.height)
        radius, off = PUSH_SHARE * laptop.depth, laptop.lid_thickness + 0.002
        behind = hinge.moved(laptop.extent[0] + self.finger_width / 2, up=radius)
        arc = (complex(radius, off) * np.exp(1j * np.radians(np.arange(90, -1, -15)))).tolist()
        return [behind, *(hinge.moved(point.real, up=point.imag) for point in arc)]

    def _handle_end(self) -> Pose:
        cabinet = self.desk.cabinet
        return cabinet.pose(self.desk.surface + cabinet.handle_height - ABOVE).moved(
            cabinet.handle_length
        )


def _outward(spot: Pose) -> Pose:
    """Something round can be held any way, so the wrist is left straight."""
    return replace(spot, yaw=math.atan2(spot.y, spot.x))
