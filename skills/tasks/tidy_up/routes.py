"""Planning grasps, placements and pushes from what a view shows and from the desk file."""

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

# Lengths are in metres.
MARGIN = 0.004
"""How far the fingertips stay above an object's support, and the drawer short of its end stop."""
TUMBLER_GRASP_DEPTH = 0.03
"""How far below its rim the fingertips take the tumbler."""
HANDLE_GRASP_SHARE = 0.4
"""How far in from its end the drawer's handle is grasped, as a share of its length."""
RUN_UP = 0.015
"""How far before an open drawer's handle a push begins."""
DRAWER_PUSH_GAP = 0.001
"""Between the fingers and the handle, at the end of the push that closes the drawer."""
LID_PUSH_GAP = 0.002
"""Between the fingertips and the laptop's lid, at the end of the push that closes it."""
LID_PUSH_SHARE = 0.85
"""How far up the laptop's lid it is pushed, as a share of its depth."""
LID_ARC = np.radians(np.arange(90, -1, -15))
"""The lid's angle at each waypoint of that push."""


class RouteTarget(StrEnum):
    """What a route is for: an object to grasp, a place to release one, or a push or a pull."""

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
    """Waypoints for the fingertips. The first is approached from above, the rest in lines."""

    waypoints: tuple[Pose, ...]


@dataclass(frozen=True)
class RoutePlanner:
    """Plans the route to each `RouteTarget`, in the private method of that target's name."""

    desk: Desk
    locator: Locator
    finger_width: float
    """In metres."""

    def plan(self, target: RouteTarget) -> Route:
        """The route to a target, in the robot's base frame.

        Raises:
            NotSeenError: If the view does not show what the target needs.
        """
        planner: Callable[[], Pose | list[Pose]] = getattr(self, f"_{target}")
        planned = planner()
        return Route((planned,) if isinstance(planned, Pose) else tuple(planned))

    def _cream(self) -> Pose:
        return self.locator.cream().moved(up=MARGIN)

    def _tumbler(self) -> Pose:
        tumbler = _facing_outward(self.locator.tumbler())
        return tumbler.moved(up=self.desk.tumbler.height - TUMBLER_GRASP_DEPTH)

    def _tumbler_lid(self) -> Pose:
        return _facing_outward(self.locator.tumbler_lid()).moved(up=MARGIN)

    def _box_lid(self) -> Pose:
        return self.locator.box_lid().moved(up=self.desk.box.lid_thickness + MARGIN)

    def _tumbler_top(self) -> Pose:
        return _facing_outward(self.locator.tumbler()).moved(up=self.desk.tumbler.height + MARGIN)

    def _box_top(self) -> Pose:
        self.locator.require_box(lid_off=False)
        return box_top(self.desk).moved(up=self.desk.box.lid_thickness + MARGIN)

    def _box_inside(self) -> Pose:
        """Level with the rim, since the fingers have no room to open further down."""
        self.locator.require_box(lid_off=True)
        return replace(box_floor(self.desk), z=box_top(self.desk).z + MARGIN)

    def _drawer_inside(self) -> Pose:
        """Level with the cabinet's top, which the fingers may reach over as they open."""
        opening = self.locator.drawer_opening()
        if not self.desk.cabinet.is_open(opening):
            raise NotSeenError("the drawer is not open")
        top = self.desk.surface + self.desk.cabinet.height
        return replace(drawer_floor(self.desk, opening), z=top + MARGIN)

    def _drawer_opening(self) -> list[Pose]:
        cabinet = self.desk.cabinet
        grasp = self._closed_handle_end().moved(-HANDLE_GRASP_SHARE * cabinet.handle_length)
        return [grasp.moved(self.locator.drawer_opening()), grasp.moved(cabinet.travel - MARGIN)]

    def _drawer_closing(self) -> list[Pose]:
        """From beyond its whole travel, so that a misjudged opening cannot land on the handle."""
        self.locator.drawer_opening()  # Raises if there is no drawer.
        closed = self._closed_handle_end().moved(self.finger_width / 2 + DRAWER_PUSH_GAP)
        start = closed.moved(self.desk.cabinet.travel + RUN_UP)
        retreat = closed.moved(2 * MARGIN)
        return [start, closed, retreat]

    def _laptop_closing(self) -> list[Pose]:
        """From behind the lid, in an arc about the hinge. How far it is open does not matter."""
        self.locator.require_laptop()
        laptop = self.desk.laptop
        hinge = laptop.pose(self.desk.surface + laptop.height)
        radius = LID_PUSH_SHARE * laptop.depth
        back, _ = laptop.extent
        start = hinge.moved(back + self.finger_width / 2, up=radius)
        # From the hinge, as ahead + i·up, so that turning about the hinge is a product.
        on_closed_lid = complex(radius, laptop.lid_thickness + LID_PUSH_GAP)
        arc = (on_closed_lid * np.exp(1j * LID_ARC)).tolist()
        return [start, *(hinge.moved(point.real, up=point.imag) for point in arc)]

    def _closed_handle_end(self) -> Pose:
        cabinet = self.desk.cabinet
        front = cabinet.pose(self.desk.surface + cabinet.handle_height - MARGIN)
        return front.moved(cabinet.handle_length)


def _facing_outward(pose: Pose) -> Pose:
    """The pose, facing away from the base. A round object needs no turn of the wrist."""
    return replace(pose, yaw=math.atan2(pose.y, pose.x))
