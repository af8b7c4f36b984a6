"""The state of one desk: where each object is, and what rests on what."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import CABINET_WALL, Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor

RESTING_TOLERANCE = 0.001
"""An object rests on another if their heights agree to this many metres."""


class Seat(NamedTuple):
    """A surface, other than the desk's top, on which a loose object can rest."""

    owner: DeskClass
    z: float
    """Its height, in metres."""


@dataclass
class Layout:
    """Where each object on a desk is. The box is there if its lid is."""

    desk: Desk = field(compare=False)
    laptop: float | None = None
    """The angle of the laptop's lid in radians, or None if there is no laptop."""
    drawer: float | None = None
    """How many metres the drawer is out, or None if there is no cabinet."""
    poses: dict[DeskClass, Pose] = field(default_factory=dict)
    """The pose of each loose object that is there."""
    tilts: dict[DeskClass, float] = field(default_factory=dict)
    """The pitch of each lid that has landed crooked, in radians."""

    def copy(self) -> "Layout":
        """A copy that can be changed without changing this one."""
        return replace(self, poses=dict(self.poses), tilts=dict(self.tilts))

    def assign(self, other: "Layout") -> None:
        """Put every object where it is in another layout. The tilts stay as they are."""
        self.laptop = other.laptop
        self.drawer = other.drawer
        self.poses = other.poses

    def transforms(self) -> dict[DeskClass, Array]:
        """The 4×4 pose of each object that is there, fixtures included."""
        desk = self.desk
        transforms = {label: pose.matrix for label, pose in self.poses.items()}
        for label, tilt in self.tilts.items():
            length = desk.box.depth if label is DeskClass.BOX_LID else desk.tumbler.diameter
            raised = self.poses[label].moved(up=length / 2 * math.sin(tilt))
            transforms[label] = raised.matrix @ _pitch(tilt)
        if self.laptop is not None:
            base = desk.laptop.pose(desk.surface)
            hinge = base.moved(up=desk.laptop.height)
            transforms[DeskClass.LAPTOP_BASE] = base.matrix
            transforms[DeskClass.LAPTOP_LID] = hinge.matrix @ _pitch(self.laptop)
        if self.drawer is not None:
            front = desk.cabinet.pose(desk.surface)
            transforms[DeskClass.CABINET] = front.matrix
            transforms[DeskClass.DRAWER] = front.moved(self.drawer).matrix
        if DeskClass.BOX_LID in self.poses:
            transforms[DeskClass.BOX] = desk.box.pose(desk.surface).matrix
        return transforms

    def support(self, label: DeskClass) -> DeskClass | None:
        """What a loose object rests on or in. None if it is on the desk, in the air or absent."""
        pose = self.poses.get(label)
        if pose is None:
            return None
        seat = self.seat_below(label, pose)
        return seat.owner if seat and abs(seat.z - pose.z) < RESTING_TOLERANCE else None

    def seat_below(self, label: DeskClass, pose: Pose) -> Seat | None:
        """What would catch an object that fell from this pose, or None for the desk's top."""
        desk = self.desk
        if label is DeskClass.TUMBLER_LID:
            tumbler = self.poses.get(DeskClass.TUMBLER)
            if tumbler and tumbler.distance(pose) < desk.tumbler.diameter / 2:
                return Seat(DeskClass.TUMBLER, tumbler.z + desk.tumbler.height)
        elif label is DeskClass.BOX_LID:
            if self._is_over_box(pose):
                return Seat(DeskClass.BOX, box_top(desk).z)
        elif label is DeskClass.CREAM:
            if self._is_over_box(pose):
                return Seat(DeskClass.BOX, box_floor(desk).z)
            if self.drawer is not None:
                floor = drawer_floor(desk, self.drawer)
                inner_width = desk.cabinet.width - 2 * CABINET_WALL
                if _is_over_rectangle(pose, floor, inner_width, desk.cabinet.travel):
                    return Seat(DeskClass.DRAWER, floor.z)
        return None

    def move(self, label: DeskClass, pose: Pose) -> None:
        """Put a loose object at a pose, level. A tumbler takes its lid along."""
        if label is DeskClass.TUMBLER and self.support(DeskClass.TUMBLER_LID):
            offset = self.poses[label].offset(self.poses[DeskClass.TUMBLER_LID])
            self.poses[DeskClass.TUMBLER_LID] = pose.moved(*offset)
        self.poses[label] = pose
        self.tilts.pop(label, None)

    def slide(self, opening: float) -> None:
        """Set how many metres the drawer is out. It takes the cream along."""
        if self.drawer is not None and self.support(DeskClass.CREAM) is DeskClass.DRAWER:
            offset = drawer_floor(self.desk, self.drawer).offset(self.poses[DeskClass.CREAM])
            self.poses[DeskClass.CREAM] = drawer_floor(self.desk, opening).moved(*offset)
        self.drawer = opening

    def _is_over_box(self, pose: Pose) -> bool:
        box = self.desk.box
        has_box = DeskClass.BOX_LID in self.poses
        return has_box and _is_over_rectangle(pose, box_top(self.desk), box.depth, box.width)


def _is_over_rectangle(pose: Pose, centre: Pose, length: float, width: float) -> bool:
    ahead, left, _, _ = centre.offset(pose)
    return abs(ahead) < length / 2 and abs(left) < width / 2


def _pitch(angle: float) -> Array:
    """The 4×4 rotation about y that raises what lies ahead."""
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0, -s, 0], [0, 1, 0, 0], [s, 0, c, 0], [0, 0, 0, 1]])
