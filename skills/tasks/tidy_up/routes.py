"""Planning grasps, placements and pushes from what a view shows and from the desk file."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trialtree.core.errors import TreeError, unknown
from trialtree.core.geometry import Pose
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.things import Container, Drawer, HingedLid, Loose, Storage, Thing

# Lengths are in metres.
MARGIN = 0.004
"""How far the fingertips stay above an object's support, and the drawer short of its end stop."""
GRASP_DEPTH = 0.03
"""How far below its top the fingertips take a tall object."""
HANDLE_GRASP_SHARE = 0.4
"""How far in from its end the drawer's handle is grasped, as a share of its length."""
RUN_UP = 0.015
"""How far before an open drawer's handle a push begins."""
DRAWER_PUSH_GAP = 0.001
"""Between the fingers and the handle, at the end of the push that closes the drawer."""
LID_PUSH_GAP = 0.002
"""Between the fingertips and a hinged lid, at the end of the push that closes it."""
LID_PUSH_SHARE = 0.85
"""How far up a hinged lid it is pushed, as a share of its depth."""
LID_ARC = np.radians(np.arange(90, -1, -15))
"""The lid's angle at each waypoint of that push."""


@dataclass(frozen=True)
class Route:
    """Waypoints for the fingertips. The first is approached from above, the rest in lines."""

    waypoints: tuple[Pose, ...]


@dataclass(frozen=True)
class RoutePlanner:
    """Plans the route to a target: a part to grasp, a place to release one, a push or a pull."""

    desk: Desk
    locator: Locator
    finger_width: float
    """In metres."""

    def plan(self, target: str) -> Route:
        """The route to a target, in the robot's base frame.

        Raises:
            NotSeenError: If the view does not show what the target needs.
        """
        planners = self._planners()
        if target not in planners:
            raise TreeError(unknown("target", target, planners))
        planned = planners[target]()
        return Route((planned,) if isinstance(planned, Pose) else tuple(planned))

    def _planners(self) -> dict[str, Callable[[], Pose | list[Pose]]]:
        planners: dict[str, Callable[[], Pose | list[Pose]]] = {}
        for thing in self.desk.things.values():
            if isinstance(thing, Loose):
                planners[thing.body] = partial(self._object, thing)
            if thing.lid:
                planners[thing.lid] = partial(self._lid, thing)
                planners[f"{thing.name}_top"] = partial(self._top, thing)
            if isinstance(thing, Storage):
                planners[f"{thing.holder}_inside"] = partial(self._inside, thing)
            if isinstance(thing, Drawer):
                planners[f"{thing.holder}_opening"] = partial(self._drawer_opening, thing)
                planners[f"{thing.holder}_closing"] = partial(self._drawer_closing, thing)
            if isinstance(thing, HingedLid):
                planners[f"{thing.name}_closing"] = partial(self._lid_closing, thing)
        return planners

    def _object(self, thing: Loose) -> Pose:
        pose = self.locator.loose(thing).moved(up=grasp_height(thing))
        return _facing_outward(pose) if thing.diameter else pose

    def _lid(self, thing: Thing) -> Pose:
        return self._lid_grasp(thing, self.locator.lid(thing))

    def _top(self, thing: Thing) -> Pose:
        if isinstance(thing, Loose):
            return self._lid_grasp(thing, thing.lid_seat(self.locator.loose(thing)))
        assert isinstance(thing, Container)
        self.locator.require_container(thing, lid_off=False)
        return self._lid_grasp(thing, thing.lid_seat(thing.pose(self.desk.surface)))

    def _lid_grasp(self, thing: Thing, lid: Pose) -> Pose:
        if isinstance(thing, Container):
            return lid.moved(up=(thing.lid_thickness or 0) + MARGIN)
        return _facing_outward(lid).moved(up=MARGIN)

    def _inside(self, storage: Storage) -> Pose:
        """Level with the rim, since the fingers have no room to open further down."""
        opening = 0.0
        if isinstance(storage, Container):
            self.locator.require_container(storage, lid_off=True)
        elif isinstance(storage, Drawer):
            opening = self.locator.drawer_opening(storage)
            if not storage.is_open(opening):
                raise NotSeenError(f"the {spoken(storage.holder)} is not open")
        pose = storage.pose(self.desk.surface)
        slot = self.desk.slot(self.desk.contents(storage)[0], storage, pose, opening)
        return replace(slot, z=pose.z + storage.height + MARGIN)

    def _drawer_opening(self, drawer: Drawer) -> list[Pose]:
        grasp = self._closed_handle_end(drawer).moved(-HANDLE_GRASP_SHARE * drawer.handle_length)
        opening = self.locator.drawer_opening(drawer)
        return [grasp.moved(opening), grasp.moved(drawer.travel - MARGIN)]

    def _drawer_closing(self, drawer: Drawer) -> list[Pose]:
        """From beyond its whole travel, so that a misjudged opening cannot land on the handle."""
        self.locator.drawer_opening(drawer)  # Raises if there is no drawer.
        closed = self._closed_handle_end(drawer).moved(self.finger_width / 2 + DRAWER_PUSH_GAP)
        start = closed.moved(drawer.travel + RUN_UP)
        retreat = closed.moved(2 * MARGIN)
        return [start, closed, retreat]

    def _lid_closing(self, thing: HingedLid) -> list[Pose]:
        """From behind the lid, in an arc about the hinge. How far it is open does not matter."""
        self.locator.require(thing.moving_part)
        hinge = thing.pose(self.desk.surface + thing.height)
        radius = LID_PUSH_SHARE * thing.depth
        back, _ = thing.extent
        start = hinge.moved(back + self.finger_width / 2, up=radius)
        # From the hinge, as ahead + i·up, so that turning about the hinge is a product.
        on_closed_lid = complex(radius, thing.lid_thickness + LID_PUSH_GAP)
        arc = (on_closed_lid * np.exp(1j * LID_ARC)).tolist()
        return [start, *(hinge.moved(point.real, up=point.imag) for point in arc)]

    def _closed_handle_end(self, drawer: Drawer) -> Pose:
        front = drawer.pose(self.desk.surface + drawer.handle_height - MARGIN)
        return front.moved(drawer.handle_length)


def grasp_height(thing: Loose) -> float:
    """How far above its underside the fingertips take a loose object."""
    return max(thing.height - GRASP_DEPTH, MARGIN)


def _facing_outward(pose: Pose) -> Pose:
    """The pose, facing away from the base. A round object needs no turn of the wrist."""
    return replace(pose, yaw=math.atan2(pose.y, pose.x))
